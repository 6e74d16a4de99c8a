/* split SECONDS: spends that much CPU time 60/30/10 in three callers of one function. It prints
 * "ready" first, and its CPU time by getrusage() last. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "spin.h"

/* Long turns, so that few samples fall on a boundary and chance moves the shares little. */
#define ROUNDS 5

static FRAME void work(double seconds)
{
    SPIN(seconds);
}

static FRAME void sixty(double seconds)
{
    work(seconds * 0.6);
}

static FRAME void thirty(double seconds)
{
    work(seconds * 0.3);
}

static FRAME void ten(double seconds)
{
    work(seconds * 0.1);
}

FRAME int main(int argc, char **argv)
{
    double seconds = (argc > 1 ? strtod(argv[1], NULL) : 1) / ROUNDS;
    puts("ready");
    fflush(stdout);
    for (int round = 0; round < ROUNDS; round++) {
        sixty(seconds);
        thirty(seconds);
        ten(seconds);
    }

    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("cpu %f\n", (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6);
    return 0;
}
