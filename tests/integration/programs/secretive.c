/* secretive SECONDS [MODE]: spins in a function named by -DSECRET, prints "done", and waits for its
 * input to end. With "hide" it makes itself not dumpable before the spinning, with "late" after. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "spin.h"

#ifndef SECRET
#define SECRET secret
#endif

static FRAME void SECRET(double seconds)
{
    SPIN(seconds);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 2 ? argv[2] : "";
    if (strcmp(mode, "hide") == 0)
        prctl(PR_SET_DUMPABLE, 0);
    SECRET(argc > 1 ? strtod(argv[1], NULL) : 1);
    if (strcmp(mode, "late") == 0)
        prctl(PR_SET_DUMPABLE, 0);
    puts("done");
    fflush(stdout);
    getchar();
    return 0;
}
