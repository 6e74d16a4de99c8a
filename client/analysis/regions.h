/* Statistics on the lengths of regions, and a list of the slow ones. A region that overlaps the
 * view's range counts with its whole length, because clipping would make a slow region look
 * fast. */
#pragma once

#include "client/model/view.h"

#define REGION_SPREAD_CELLS 12

/* All regions with one name, slow or not. Each quantile is the length of an actual region,
 * unless some are merged. */
struct region_group {
    const char *name;
    uint64_t count;
    uint64_t merged; /* of `count`: thinning has kept only their mean length among similar ones */
    uint64_t slow_count;
    int64_t total_ns;
    int64_t min_ns;
    int64_t median_ns;
    int64_t p99_ns;
    int64_t max_ns;
    uint64_t spread[REGION_SPREAD_CELLS]; /* a histogram of lengths, from 0 to max_ns */
};

struct slow_region {
    const char *name;
    uint32_t pid; /* both are 0 in a pool */
    uint32_t tid;
    struct range range;
};

struct regions {
    GArray *groups;       /* struct region_group, the greatest total first */
    GArray *slow;         /* struct slow_region, in time order; empty without --slower-than */
    uint64_t merged;      /* the sum over the groups */
    uint64_t merged_slow; /* the merged regions that are slow, which `slow` cannot list */
    uint64_t straddling;  /* the number of regions that extend beyond the range */
};

/* The names in the result live as long as the view's profile. */
struct regions *regions_new(const struct view *view);
void regions_free(struct regions *regions);
DEFINE_SCOPED(regions, regions_free)
