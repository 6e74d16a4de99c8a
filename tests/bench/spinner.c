/* spinner SECONDS: reads the clock in a tight loop. Each gap between two readings is an
 * interruption. Prints the median length of the gaps, in microseconds, and their number.
 * With -DKEYS=N it first sets N pthread keys, which is where profd looks for a Python thread. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define GAP_MIN_NS 1500
#define GAPS_MAX 1000000
#define KEY_VALUE_BYTES 512
#ifndef KEYS
#define KEYS 0
#endif

static int64_t gaps_ns[GAPS_MAX];

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static int compare(const void *left, const void *right)
{
    const int64_t *a = left;
    const int64_t *b = right;
    return (*a > *b) - (*a < *b);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    static char values[KEYS + 1][KEY_VALUE_BYTES] __attribute__((aligned(16)));
    for (int i = 0; i < KEYS; i++) {
        pthread_key_t key;
        /* The write makes the page resident, so that the profiler's read of it succeeds. */
        values[i][0] = 1;
        if (pthread_key_create(&key, NULL) != 0 || pthread_setspecific(key, values[i]) != 0)
            return 1;
    }
    size_t count = 0;
    int64_t last_ns = now_ns();
    int64_t end_ns = last_ns + (int64_t)(strtod(argv[1], NULL) * 1e9);
    while (last_ns < end_ns && count < GAPS_MAX) {
        int64_t before_ns = last_ns;
        last_ns = now_ns();
        if (last_ns - before_ns >= GAP_MIN_NS)
            gaps_ns[count++] = last_ns - before_ns;
    }
    qsort(gaps_ns, count, sizeof *gaps_ns, compare);
    fprintf(stderr, "gap %.2f count %zu\n", (double)gaps_ns[count / 2] / 1e3, count);
    return 0;
}
