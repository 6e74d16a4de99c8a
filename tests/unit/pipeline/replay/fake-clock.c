#include "tests/unit/pipeline/replay/fake-clock.h"

#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "common/clock.h"

#define FIRST_BOOT_NS (3600 * NS_PER_S)

static _Atomic int64_t skipped_ns;
static _Atomic int64_t first_unix_ns; /* 0 while the clocks are the real ones */

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc has reserved names */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    if (result < 0 || !first_unix_ns)
        return result;
    int64_t now_ns = now->tv_sec * NS_PER_S + now->tv_nsec;
    if (clock == CLOCK_BOOTTIME)
        now_ns = FIRST_BOOT_NS + skipped_ns;
    else if (clock == CLOCK_REALTIME)
        now_ns = first_unix_ns + skipped_ns;
    else if (clock == CLOCK_MONOTONIC)
        now_ns += skipped_ns;
    *now = (struct timespec){now_ns / NS_PER_S, now_ns % NS_PER_S};
    return 0;
}

void fake_clock_start(void)
{
    /* A day ahead, which also covers the files that a test makes later. */
    if (!first_unix_ns)
        first_unix_ns = (clock_unix_ns() / NS_PER_S + 86400) * NS_PER_S;
    skipped_ns += NS_PER_S - skipped_ns % NS_PER_S;
}

void fake_clock_advance(int64_t duration_ns)
{
    skipped_ns += duration_ns;
}
