/* marked SCENE [NUMBER]: uses libprofd in one way. What it does while suspended is in hidden(),
 * and the rest in shown(). */
#include <errno.h>
#include <fcntl.h>
#include <profd.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static double number;
static pthread_barrier_t together;

FRAME static double hidden(double seconds)
{
    return SPIN(seconds);
}

FRAME static double shown(double seconds)
{
    return SPIN(seconds);
}

/* These two are too short for SPIN. */
FRAME static void hidden_briefly(int steps)
{
    for (int step = 0; step < steps; step++)
        __asm__ volatile("");
}

FRAME static void shown_briefly(int steps)
{
    for (int step = 0; step < steps; step++)
        __asm__ volatile("");
}

static void await_line(const char *word)
{
    puts(word);
    fflush(stdout);
    getchar();
}

static void run_threads(void *(*body)(void *), int count)
{
    pthread_t threads[16];
    pthread_barrier_init(&together, NULL, count);
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, body, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void *work_shown(void *unused)
{
    shown(0.2);
    return unused;
}

static void *work_hidden(void *unused)
{
    hidden(0.2);
    return unused;
}

static void *exit_suspended(void *unused)
{
    profd_begin("never ends");
    profd_suspend(PROFD_THREAD);
    return work_hidden(unused);
}

static void *mark_together(void *unused)
{
    pthread_barrier_wait(&together);
    for (int i = 0; i < 500; i++)
        profd_mark("together");
    return unused;
}

static void *work_in_region(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    profd_begin("job");
    shown(0.2);
    profd_end();
    profd_suspend(PROFD_THREAD);
    hidden(0.2);
    profd_resume(PROFD_THREAD);
    return unused;
}

/* 10,000 pairs for each second of CPU. Prints the time that was not suspended. */
static void flicker(void)
{
    enum profd_scope scope = number ? PROFD_PROCESS : PROFD_THREAD;
    double start = thread_seconds();
    shown_briefly(100000000);
    int steps = (int)(100000000 * 50e-6 / (thread_seconds() - start));
    double hidden_seconds = 0;
    while (thread_seconds() < 2) {
        profd_suspend(scope);
        start = thread_seconds();
        /* Half of the first reading and half of the last are suspended too: one in all. */
        double reading_seconds = thread_seconds() - start;
        hidden_briefly(steps);
        hidden_seconds += thread_seconds() - start + reading_seconds;
        profd_resume(scope);
        /* A steady cycle would beat with the sampling period, which is nearly two of them. */
        shown_briefly((int)(2 * steps * drand48()));
    }
    printf("%f\n", thread_seconds() - hidden_seconds);
}

static void nest(void)
{
    profd_resume(PROFD_THREAD);
    profd_resume(PROFD_PROCESS);
    profd_suspend(PROFD_THREAD);
    profd_suspend(PROFD_THREAD);
    profd_resume(PROFD_THREAD);
    profd_resume(PROFD_PROCESS);
    hidden(0.2);
    profd_resume(PROFD_THREAD);
    profd_resume(PROFD_THREAD);
    shown(0.2);
}

static void scopes(void)
{
    profd_suspend(PROFD_THREAD);
    run_threads(work_shown, 1);
    profd_resume(PROFD_THREAD);
    profd_suspend(PROFD_PROCESS);
    run_threads(work_hidden, 1);
    profd_resume(PROFD_PROCESS);
}

static void thread_exit(void)
{
    run_threads(exit_suspended, 1);
    run_threads(work_shown, 1);
}

static void worker(void)
{
    run_threads(work_in_region, 1);
}

static void forks(void)
{
    profd_suspend(PROFD_THREAD);
    if (fork() == 0) {
        hidden(0.2);
        profd_resume(PROFD_THREAD);
        profd_mark("child");
        shown(0.2);
        _exit(0);
    }
    wait(NULL);
    profd_mark("parent");
}

/* Prints the mappings of a child that has made no call. */
static void child_maps(void)
{
    profd_mark("parent");
    if (fork() == 0) {
        FILE *maps = fopen("/proc/self/maps", "r");
        for (int byte; (byte = getc(maps)) != EOF;)
            putchar(byte);
        exit(0);
    }
    wait(NULL);
}

static void execs(void)
{
    profd_suspend(PROFD_PROCESS);
    hidden(0.2);
    execl("/proc/self/exe", "marked", "silent", NULL);
}

static void silent(void)
{
    shown(0.2);
}

static void brief(void)
{
    for (int i = 0; i < 40; i++) {
        if (fork() == 0) {
            profd_suspend(PROFD_PROCESS);
            profd_mark("brief");
            hidden(0.005);
            _exit(0);
        }
        wait(NULL);
    }
}

/* NUMBER processes that stay until standard input ends. */
static void crowd(void)
{
    int ready[2];
    char byte = 0;
    if (pipe(ready) < 0)
        exit(1);
    for (int i = 0; i < number; i++) {
        if (fork() == 0) {
            profd_mark("crowd");
            _exit(write(ready[1], "", 1) != 1 || read(STDIN_FILENO, &byte, 1) != 0);
        }
        if (read(ready[0], &byte, 1) != 1)
            exit(1);
    }
    await_line("connected");
    while (wait(NULL) > 0)
        continue;
}

static void closes(void)
{
    profd_mark("before");
    close_range(0, ~0U, 0);
    profd_mark("after");
    if (open("/dev/null", O_RDONLY) != 0)
        exit(1);
}

static void names(void)
{
    char name[400] = "x";
    for (int i = 0; i < 100; i++)
        strcat(name, "é");
    profd_end();
    profd_mark(NULL);
    profd_mark(name);
    for (int length = 1; length <= 26; length++)
        profd_mark(&"abcdefghijklmnopqrstuvwxyz"[26 - length]);
    profd_begin("outer");
    profd_begin("inner");
    shown(0.02);
    profd_end();
    shown(0.02);
    profd_end();
    profd_end();
}

static void keeps_errno(void)
{
    errno = EDOM;
    profd_mark("mark");
    profd_begin("region");
    profd_suspend(PROFD_THREAD);
    profd_suspend(PROFD_PROCESS);
    profd_resume(PROFD_PROCESS);
    profd_resume(PROFD_THREAD);
    profd_end();
    exit(errno != EDOM);
}

static void race(void)
{
    run_threads(mark_together, 8);
}

static volatile sig_atomic_t alarms;

static void on_alarm(int signal_number)
{
    profd_begin("handler");
    profd_end();
    alarms++;
}

/* Prints how many regions the handler made. */
static void signals(void)
{
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
    for (int i = 0; i < 20000 && alarms < 5000; i++) {
        profd_begin("loop");
        profd_end();
        number = i + 1;
    }
    signal(SIGALRM, SIG_IGN);
    printf("%d %d\n", (int)number, alarms);
}

/* While the daemon is stopped, outruns the ring with marks, or else with suspensions. */
static void flood(void)
{
    profd_mark("flood");
    await_line("connected");
    for (int i = 0; i < 200000; i++) {
        if (number) {
            profd_mark("flood");
        } else {
            profd_suspend(PROFD_THREAD);
            profd_resume(PROFD_THREAD);
        }
    }
    profd_suspend(PROFD_THREAD);
    hidden(0.2);
    await_line("flooded");
    profd_resume(PROFD_THREAD);
    shown(0.2);
}

/* NUMBER regions, up to 80,000 a second. */
static void steady(void)
{
    for (int i = 1; i <= number; i++) {
        profd_begin("steady");
        profd_end();
        if (i % 800 == 0)
            usleep(10000);
    }
}

static void *stay_suspended(void *unused)
{
    profd_suspend(PROFD_THREAD);
    await_line("suspended");
    hidden(0.2);
    exit(0);
}

static void lasting(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, stay_suspended, NULL);
    for (;; usleep(20000))
        profd_mark("tick");
}

int main(int argc, char **argv)
{
#define SCENE(name) \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {
        SCENE(flicker), SCENE(nest),  SCENE(scopes),     SCENE(thread_exit), SCENE(worker),
        SCENE(forks),   SCENE(execs), SCENE(silent),     SCENE(brief),       SCENE(closes),
        SCENE(names),   SCENE(race),  SCENE(signals),    SCENE(keeps_errno), SCENE(flood),
        SCENE(lasting), SCENE(crowd), SCENE(child_maps), SCENE(steady),
    };
    number = argc > 2 ? atof(argv[2]) : 0;
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].run();
            return 0;
        }
    }
    return 2;
}
