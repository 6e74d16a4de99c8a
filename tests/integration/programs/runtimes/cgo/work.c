#include <alloca.h>

#include "../../spin.h"

void calledBack(int depth);

/* Moves the runtime's own thread-local word from its usual place. */
__thread volatile long calls[4];

void c_work(void)
{
    calls[0]++;
    SPIN(0.2);
}

/* Its caller is found through the frame pointer, which Go must give back. */
void c_call_back(int depth)
{
    volatile char *room = alloca(100 + depth);
    room[0] = 0;
    calledBack(depth);
    calls[1]++;
}
