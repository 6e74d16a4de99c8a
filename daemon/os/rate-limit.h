/* A rate limit, measured in time: each use has a cost, which the passing of time pays off. */
#pragma once

#include <stdbool.h>

#include "common/clock.h"

/* All zeros is a limit of which nothing is used. */
struct rate_limit {
    int64_t paid_off_ns;
};

/* True while the unpaid costs are at most `burst_ns`. */
static inline bool rate_limit_allows(const struct rate_limit *limit, int64_t burst_ns)
{
    return limit->paid_off_ns <= clock_boot_ns() + burst_ns;
}

static inline void rate_limit_charge(struct rate_limit *limit, int64_t cost_ns)
{
    int64_t now_ns = clock_boot_ns();
    limit->paid_off_ns = (limit->paid_off_ns > now_ns ? limit->paid_off_ns : now_ns) + cost_ns;
}
