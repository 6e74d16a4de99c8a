/* Prints the CPU time of each kind of libprofd call, in nanoseconds. Each figure is the median of
 * many bursts. Between bursts, the program pauses so that the daemon can empty the shared
 * buffer. */
#include <profd.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define BURSTS 101
#define PAIRS 1000

static void marks(void)
{
    profd_mark("frame");
    profd_mark("frame");
}

static void region(void)
{
    profd_begin("frame");
    profd_end();
}

static void thread_suspension(void)
{
    profd_suspend(PROFD_THREAD);
    profd_resume(PROFD_THREAD);
}

static void process_suspension(void)
{
    profd_suspend(PROFD_PROCESS);
    profd_resume(PROFD_PROCESS);
}

static double thread_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int compare(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static void measure(const char *name, void (*pair)(void))
{
    double call_ns[BURSTS];
    for (int burst = 0; burst < BURSTS; burst++) {
        usleep(30000);
        double start_ns = thread_ns();
        for (int i = 0; i < PAIRS; i++)
            pair();
        call_ns[burst] = (thread_ns() - start_ns) / (2 * PAIRS);
    }
    qsort(call_ns, BURSTS, sizeof *call_ns, compare);
    printf("%s=%f\n", name, call_ns[BURSTS / 2]);
}

int main(void)
{
    measure("mark", marks);
    measure("begin, end", region);
    measure("suspend, resume a thread", thread_suspension);
    measure("suspend, resume a process", process_suspension);
    return 0;
}
