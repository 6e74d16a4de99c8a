/* Waiting that has been added up, and lies somewhere between two times. */
#pragma once

#include "common/clock.h"

/* A smaller sum is within the counters' error. */
#define WAIT_SUM_MIN_NS NS_PER_MS

struct wait_sum {
    int64_t time_ns;
    int64_t since_ns;
    int64_t until_ns;
    uint32_t count;
};

void wait_sum_add(struct wait_sum *sum, struct wait_sum more);
/* Removes the first part of the sum, and returns it. `share` is at most 1. */
struct wait_sum wait_sum_take(struct wait_sum *sum, double share);
/* Returns how much of the time between its ends the sum fills. */
double wait_sum_share(const struct wait_sum *sum);
