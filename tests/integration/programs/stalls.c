/* stalls SCENE ...: threads whose waits are known. It prints "ready", and later what they took.
 *
 *   crowd THREADS  so many threads wake every 150 ms. On SIGUSR1 another waits 1.5 s for a lock
 *   naps SECONDS   one thread works, and naps briefly in two functions
 *   rally SECONDS  two threads wake each other as fast as they can; prints their switches
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile int wants_stall;
static int there[2];
static int back[2];

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static KEPT void *restless(void *first_us)
{
    usleep((useconds_t)(size_t)first_us);
    for (;;)
        usleep(150000);
    return NULL;
}

static KEPT double take_order(void)
{
    double start = now();
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    return now() - start;
}

static KEPT void *clerk(void *)
{
    for (;; usleep(20000)) {
        if (!wants_stall)
            continue;
        wants_stall = 0;
        printf("take_order %f\n", take_order());
    }
    return NULL;
}

static void crowd(int count)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 65536);
    pthread_t thread;
    for (size_t i = 0; i < (size_t)count; i++)
        if (pthread_create(&thread, &small, restless, (void *)(150000 * i / count)))
            abort();
    pthread_create(&thread, &small, clerk, NULL);
    puts("ready");
    for (int number; sigwait(&signals, &number) == 0;) {
        pthread_mutex_lock(&lock);
        for (wants_stall = 1; wants_stall;)
            usleep(1000);
        usleep(1500000);
        pthread_mutex_unlock(&lock);
    }
}

static KEPT double short_nap(void)
{
    double start = now();
    usleep(2000);
    return now() - start;
}

static KEPT double long_nap(void)
{
    double start = now();
    usleep(6000);
    return now() - start;
}

static void naps(double seconds)
{
    puts("ready");
    double took[2] = {0};
    for (double end = now() + seconds; now() < end;) {
        took[0] += short_nap();
        for (double rested = now() + 0.002; now() < rested;)
            continue;
        took[1] += long_nap();
    }
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    printf("short_nap %f\nlong_nap %f\ncpu %f\n", took[0], took[1],
           (double)used.tv_sec + (double)used.tv_nsec / 1e9);
    pause();
}

static KEPT void *request(void *)
{
    usleep(100000);
    return NULL;
}

/* Keeps four requests under way, each in a thread of its own. */
static void serve(double seconds)
{
    for (double end = now() + seconds; now() < end;) {
        pthread_t threads[4];
        for (int i = 0; i < 4; i++)
            pthread_create(&threads[i], NULL, request, NULL);
        for (int i = 0; i < 4; i++)
            pthread_join(threads[i], NULL);
    }
}

static void *echo(void *)
{
    for (char ball; read(there[0], &ball, 1) == 1 && write(back[1], &ball, 1) == 1;)
        continue;
    return NULL;
}

static void rally(double seconds)
{
    pthread_t thread;
    if (pipe(there) || pipe(back) || pthread_create(&thread, NULL, echo, NULL))
        abort();
    puts("ready");
    long switches = 0;
    char ball = 0;
    for (double end = now() + seconds; now() < end; switches += 2)
        if (write(there[1], &ball, 1) != 1 || read(back[0], &ball, 1) != 1)
            abort();
    printf("switches %ld\n", switches);
}

int main(int argc, char **argv)
{
    setlinebuf(stdout);
    if (argc != 3)
        return 2;
    if (strcmp(argv[1], "crowd") == 0)
        crowd((int)strtol(argv[2], NULL, 10));
    else if (strcmp(argv[1], "serve") == 0)
        serve(strtod(argv[2], NULL));
    else if (strcmp(argv[1], "naps") == 0)
        naps(strtod(argv[2], NULL));
    else
        rally(strtod(argv[2], NULL));
    return 0;
}
