/* lines SECONDS: spends that much CPU time in each of several functions whose lines have known
 * shares. Tests find a line by the comment at its end. */
#include <stdlib.h>

#include "spin.h"

static FRAME void two_lines(double seconds)
{
    for (int round = 0; round < 2; round++) {
        SPIN(seconds * 0.35); /* seventy */
        SPIN(seconds * 0.15); /* thirty */
    }
    /* No code is here, and this brace ends nothing: } */
} /* end of two_lines */

static FRAME void callee(double seconds)
{
    SPIN(seconds);
}

static inline __attribute__((always_inline)) void inlined(double seconds)
{
    SPIN(seconds / 2);   /* inlined work */
    callee(seconds / 2); /* last of inlined */
}

static FRAME void caller(double seconds)
{
    for (volatile int round = 0; round < 2; round++) {
        inlined(seconds / 4); /* inlined call */
        callee(seconds / 4);  /* last of loop */
    }
}

static FRAME void recursive(int depth, double seconds)
{
    if (depth)
        recursive(depth - 1, seconds); /* recursion */
    else
        SPIN(seconds); /* bottom */
}

static FRAME __attribute__((cold)) void rare(double seconds)
{
    SPIN(seconds);
}

static FRAME void split_in_two(double seconds)
{
    if (seconds > 0)
        rare(seconds / 2); /* cold call */
    callee(seconds / 2);   /* warm call */
}

FRAME int main(int argc, char **argv)
{
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
    two_lines(seconds * 2);
    caller(seconds);
    recursive(5, seconds);
    split_in_two(seconds);
    return 0;
}
