/* Functions that call each other, one of them inlined, and work at every depth. */
#include "../spin.h"

static void even(int depth);

static inline __attribute__((always_inline)) void between(int depth)
{
    even(depth - 1);
}

static FRAME void odd(int depth)
{
    SPIN(0.005);
    between(depth);
}

static FRAME void even(int depth)
{
    SPIN(0.005);
    if (depth > 0)
        odd(depth - 1);
}

FRAME int main(void)
{
    even(40);
    return 0;
}
