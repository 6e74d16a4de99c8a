/* spin SECONDS: prints "ready", then spends that much CPU time in main -> outer -> inner. */
#include <stdio.h>
#include <stdlib.h>

#include "spin.h"

static FRAME void inner(double seconds)
{
    SPIN(seconds);
}

static FRAME void outer(double seconds)
{
    inner(seconds);
}

FRAME int main(int argc, char **argv)
{
    puts("ready");
    fflush(stdout);
    outer(argc > 1 ? strtod(argv[1], NULL) : 1);
    return 0;
}
