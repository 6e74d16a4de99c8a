#include "daemon/capture/waits/wait-sum.h"

#include <glib.h>
#include <stdbool.h>

void wait_sum_add(struct wait_sum *sum, struct wait_sum more)
{
    if (more.time_ns > 0) {
        bool is_first = sum->time_ns < WAIT_SUM_MIN_NS;
        sum->since_ns = is_first ? more.since_ns : MIN(sum->since_ns, more.since_ns);
        sum->until_ns = is_first ? more.until_ns : MAX(sum->until_ns, more.until_ns);
    }
    sum->time_ns += more.time_ns;
    sum->count += MIN(more.count, UINT32_MAX - sum->count);
}

struct wait_sum wait_sum_take(struct wait_sum *sum, double share)
{
    if (sum->time_ns <= 0 || share <= 0)
        return (struct wait_sum){0};
    struct wait_sum part = {
        .time_ns = (int64_t)((double)sum->time_ns * share),
        .since_ns = sum->since_ns,
        .until_ns = sum->since_ns + (int64_t)((double)(sum->until_ns - sum->since_ns) * share),
        .count = (uint32_t)((2 * (double)sum->count * share + 1) / 2),
    };
    *sum = (struct wait_sum){sum->time_ns - part.time_ns, part.until_ns, sum->until_ns,
                             sum->count - part.count};
    return part;
}

double wait_sum_share(const struct wait_sum *sum)
{
    return (double)sum->time_ns / (double)MAX(sum->until_ns - sum->since_ns, 1);
}
