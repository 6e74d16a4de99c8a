/* named SECONDS: prints "ready", waits for its input to end, spins in a function named by -DNAME.
 * Built with -DLIBRARY, it has `run` instead of `main`. */
#include <stdio.h>
#include <stdlib.h>

#include "../spin.h"

static FRAME void NAME(double seconds)
{
    SPIN(seconds);
}

#ifdef LIBRARY
void run(double seconds);

FRAME void run(double seconds)
{
    NAME(seconds);
}
#else
FRAME int main(int argc, char **argv)
{
    puts("ready");
    fflush(stdout);
    getchar();
    NAME(argc > 1 ? strtod(argv[1], NULL) : 1);
    return 0;
}
#endif
