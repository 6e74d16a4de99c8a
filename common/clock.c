#include "common/clock.h"

#include <stdlib.h>
#include <time.h>

static int64_t read_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

int64_t clock_boot_ns(void)
{
    return read_clock_ns(CLOCK_BOOTTIME);
}

int64_t clock_unix_ns(void)
{
    return read_clock_ns(CLOCK_REALTIME);
}

int64_t clock_thread_cpu_ns(void)
{
    return read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

int64_t clock_epoch_ns(void)
{
    /* Two clocks cannot be read at the same instant, so their difference jitters. Reusing the last
     * result gives an event the same Unix time in every reply. */
    static _Thread_local int64_t epoch_ns;
    int64_t before_ns;
    int64_t unix_ns;
    do {
        before_ns = clock_boot_ns();
        unix_ns = clock_unix_ns();
    } while (clock_boot_ns() - before_ns > 100 * NS_PER_US);

    if (llabs(unix_ns - before_ns - epoch_ns) > NS_PER_MS)
        epoch_ns = (unix_ns - before_ns) / NS_PER_US * NS_PER_US;
    return epoch_ns;
}
