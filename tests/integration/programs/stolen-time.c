/* stolen-time SECONDS: spins, and prints its CPU time and the time stolen from it, in nanoseconds.
 */
#include <stdio.h>
#include <stdlib.h>

#include "spin.h"

/* A thread that never sleeps is running, waiting for a CPU, or having its time stolen. */
static double unqueued_seconds(void)
{
    struct timespec now;
    double queued_ns = 0;
    FILE *file = fopen("/proc/thread-self/schedstat", "r");
    if (!file || fscanf(file, "%*f %lf", &queued_ns) != 1)
        abort();
    clock_gettime(CLOCK_MONOTONIC, &now);
    fclose(file);
    return (double)now.tv_sec + ((double)now.tv_nsec - queued_ns) / 1e9;
}

int main(int count, char **arguments)
{
    double before = unqueued_seconds();
    double cpu = SPIN(atof(arguments[1]));
    printf("%.0f %.0f\n", cpu * 1e9, (unqueued_seconds() - before - cpu) * 1e9);
}
