/* A library that spins while it is loaded: in an ifunc's resolver, and in a constructor. As a
 * program, it does the same before main, and then loads the library that its argument names. */
#include <dlfcn.h>

#include "../spin.h"

/* A resolver may run before its file's imports are bound, so this one cannot read a clock. */
FRAME static void count(void)
{
    for (int step = 0; step < 100000000; step++)
        __asm__ volatile("");
}

static void chosen(void)
{
}

FRAME static void (*resolver(void))(void)
{
    count();
    return chosen;
}

static void indirect(void) __attribute__((ifunc("resolver")));

FRAME __attribute__((constructor)) static void constructor(void)
{
    indirect();
    SPIN(0.05);
}

FRAME int main(int argc, char **argv)
{
    return !dlopen(argv[1], RTLD_NOW);
}
