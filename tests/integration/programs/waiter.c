/* waiter MODE SECONDS: waits in known places, and prints what each part took by its own clock. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "spin.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int there[2], back[2];

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

#define TIMED(call)           \
    ({                        \
        double began = now(); \
        call;                 \
        now() - began;        \
    })

static FRAME void work(double seconds)
{
    SPIN(seconds);
}

static FRAME void nap(double seconds)
{
    usleep((useconds_t)(seconds * 1e6));
}

static FRAME void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static FRAME void *three_parts(void *argument)
{
    double seconds = *(double *)argument;
    double worked = TIMED(work(seconds));
    double napped = TIMED(nap(seconds));
    if (write(there[1], "", 1) != 1)
        abort();
    double locked = TIMED(take_lock());
    printf("work %f\nnap %f\ntake_lock %f\n", worked, napped, locked);
    return NULL;
}

static void run_parts(double seconds)
{
    pthread_t thread;
    char byte = 0;
    pthread_mutex_lock(&lock);
    pthread_create(&thread, NULL, three_parts, &seconds);
    if (read(there[0], &byte, 1) != 1)
        abort();
    usleep((useconds_t)(seconds * 1e6));
    pthread_mutex_unlock(&lock);
    pthread_join(thread, NULL);
}

static FRAME void *echo(void *argument)
{
    for (char byte = 0; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;)
        continue;
    return argument;
}

static FRAME void rally(double seconds)
{
    char byte = 0;
    for (double end = now() + seconds; now() < end;)
        for (int i = 0; i < 100; i++)
            if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
                abort();
}

/* Two threads on one CPU switch as fast as they can, with a long wait now and then. */
static void run_rallies(double seconds)
{
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    pthread_t thread;
    pthread_create(&thread, NULL, echo, NULL);
    double rallied = 0, napped = 0;
    for (int i = 0; i < 4; i++) {
        rallied += TIMED(rally(seconds / 4));
        napped += TIMED(nap(0.2));
    }
    printf("rally %f\nnap %f\n", rallied, napped);
}

static FRAME void brief_nap(void)
{
    usleep(70);
}

static FRAME void longer_nap(void)
{
    usleep(200);
}

/* Waits of much the same length, and far more of them than get a stack. */
static void run_naps(double seconds)
{
    prctl(PR_SET_TIMERSLACK, 1);
    double brief = 0, longer = 0;
    for (double end = now() + seconds; now() < end;) {
        brief += TIMED(brief_nap());
        longer += TIMED(longer_nap());
    }
    printf("brief_nap %f\nlonger_nap %f\n", brief, longer);
}

/* Its stack takes several records. */
static FRAME void descend(int depth, double seconds)
{
    volatile char room[1000];
    room[0] = 0;
    if (depth) {
        descend(depth - 1, seconds + room[0]);
        return;
    }
    puts("ready");
    fflush(stdout);
    nap(seconds);
}

int main(int argc, char **argv)
{
    if (argc != 3 || pipe(there) < 0 || pipe(back) < 0)
        return 2;
    double seconds = strtod(argv[2], NULL);
    if (strcmp(argv[1], "parts") == 0)
        run_parts(seconds);
    else if (strcmp(argv[1], "rallies") == 0)
        run_rallies(seconds);
    else if (strcmp(argv[1], "naps") == 0)
        run_naps(seconds);
    else
        descend(150, seconds);
    return 0;
}
