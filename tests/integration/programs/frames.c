/* Twenty frames, of which every fifth is slow, beside a thread that is in no region. With an
 * argument, one region that lasts for so many seconds. */
#include <profd.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "spin.h"

static _Atomic int is_over;

FRAME static void *bystander(void *unused)
{
    while (!is_over)
        SPIN(0.001);
    return unused;
}

FRAME static void quick_work(void)
{
    SPIN(0.005);
}

FRAME static void slow_work(void)
{
    SPIN(0.2);
}

FRAME static void between_frames(void)
{
    SPIN(0.005);
}

static void run_frames(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, bystander, NULL);
    for (int frame = 1; frame <= 20; frame++) {
        if (frame == 11)
            profd_mark("halfway");
        profd_begin("frame");
        profd_begin("inner\033[31m");
        profd_end();
        if (frame == 15)
            prctl(PR_SET_NAME, "renamed");
        frame % 5 ? quick_work() : slow_work();
        profd_end();
        between_frames();
    }
    is_over = 1;
    pthread_join(thread, NULL);
}

/* Retention counts elapsed time, of which a busy machine needs far more than of CPU time. */
static double elapsed_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        run_frames();
        return 0;
    }
    profd_begin("long");
    for (double end = elapsed_seconds() + strtod(argv[1], NULL); elapsed_seconds() < end;)
        quick_work();
    profd_end();
    return 0;
}
