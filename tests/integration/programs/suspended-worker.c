/* suspended-worker SCENE: a worker sleeps for a second, while the main thread suspends the process
 * "late", "early" or in a "flicker". Prints for how long the process was not suspended. */
#include <profd.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "spin.h"

static _Atomic int is_done;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static FRAME void *nap(void *unused)
{
    usleep(1000000);
    is_done = 1;
    return unused;
}

static double pause_for(int microseconds)
{
    double start = now();
    usleep(microseconds);
    return now() - start;
}

int main(int argc, char **argv)
{
    pthread_t worker;
    double shown = 0;
    if (strcmp(argv[1], "early") == 0)
        profd_suspend(PROFD_PROCESS);
    pthread_create(&worker, NULL, nap, NULL);
    if (strcmp(argv[1], "early") == 0) {
        usleep(200000);
        profd_resume(PROFD_PROCESS);
        while (!is_done)
            shown += pause_for(1000);
    } else if (strcmp(argv[1], "late") == 0) {
        shown = pause_for(200000);
        profd_suspend(PROFD_PROCESS);
    }
    while (strcmp(argv[1], "flicker") == 0 && !is_done) {
        shown += pause_for(1000);
        profd_suspend(PROFD_PROCESS);
        usleep(1000);
        profd_resume(PROFD_PROCESS);
    }
    pthread_join(worker, NULL);
    printf("%f\n", shown);
    return 0;
}
