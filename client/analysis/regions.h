/* How long each marked region took, and when the slow ones were. A region that touches the view's
 * range counts with its whole length: cut short, a slow one would pass for a fast one. */
#pragma once

#include "client/model/view.h"

#define REGION_SPREAD_CELLS 12

/* All the regions of one name, slow or not. A quantile is a length that one of them really had. */
struct region_group {
    const char *name;
    uint64_t count;
    uint64_t slow_count;
    int64_t total_ns;
    int64_t min_ns;
    int64_t median_ns;
    int64_t p99_ns;
    int64_t max_ns;
    uint64_t spread[REGION_SPREAD_CELLS]; /* how many lie in each equal step from 0 to max_ns */
};

struct slow_region {
    const char *name;
    uint32_t pid;
    uint32_t tid;
    struct range range;
};

struct regions {
    GArray *groups;      /* struct region_group, the greatest total first */
    GArray *slow;        /* struct slow_region, in time order; empty without --slower-than */
    uint64_t straddling; /* how many reach outside the range */
};

/* Its names live as long as the view's profile. */
struct regions *regions_new(const struct view *view);
void regions_free(struct regions *regions);
DEFINE_SCOPED(regions, regions_free)
