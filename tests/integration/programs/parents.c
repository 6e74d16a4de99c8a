/* parents SECONDS: spends that much CPU time in one helper, 90% for one parent and 10% for another.
 * The first calls it from two lines, 60/30; the second through three levels of recursion. */
#include <stdlib.h>

#include "spin.h"

#define ROUNDS 3

static FRAME void burn(double seconds)
{
    SPIN(seconds);
}

static FRAME void helper(double seconds, int levels)
{
    if (levels > 1)
        helper(seconds, levels - 1);
    else
        burn(seconds);
}

static FRAME void heavy(double seconds)
{
    helper(seconds * 0.6, 1); /* sixty */
    helper(seconds * 0.3, 1); /* thirty */
}

static FRAME void light(double seconds)
{
    helper(seconds * 0.1, 3);
}

FRAME int main(int argc, char **argv)
{
    double seconds = (argc > 1 ? strtod(argv[1], NULL) : 1) / ROUNDS;
    for (int round = 0; round < ROUNDS; round++) {
        heavy(seconds);
        light(seconds);
    }
    return 0;
}
