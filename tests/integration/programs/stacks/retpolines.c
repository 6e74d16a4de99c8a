/* Calls and jumps through pointers and through the PLT, for 0.3 s of CPU time. */
#include <stdlib.h>

#include "../spin.h"

static int (*volatile pointer)(int) = abs;
static volatile int result;

__attribute__((noinline)) static int jump(int number)
{
    return pointer(number);
}

FRAME int main(void)
{
    while (thread_seconds() < 0.3)
        for (int i = 0; i < 100000; i++)
            result = abs(i) + pointer(i) + jump(i);
    return 0;
}
