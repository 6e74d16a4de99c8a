/* The waiting in the whole span of the timeline bar: its lanes, and its longest stalls. */
#pragma once

#include "client/analysis/stalls.h"
#include "client/analysis/wait-lanes.h"

struct span_waits {
    const struct view *view;
    const struct timeline *timeline; /* of `view`; its buckets may differ from the bar's */
    GArray *lanes;                   /* struct wait_lane */
    GArray *stalls;                  /* struct stall, the longest first */

    /* private */
    struct timeline *own_timeline;
};

/* Borrows `view` and `bar`, which is the view's timeline or else one of totals. */
struct span_waits *span_waits_new(const struct view *view, const struct timeline *bar,
                                  guint lanes_max);
void span_waits_free(struct span_waits *waits);

/* Returns the longest stall that overlaps `range` and has one of `reasons`, or NULL. */
const struct stall *span_waits_longest(const struct span_waits *waits, struct range range,
                                       unsigned reasons);
/* Returns the index of the thread's stall in the middle of `range`, or -1. A pool's stall has no
 * tid, so it is known by having just that range. */
int span_waits_find(const struct span_waits *waits, uint32_t tid, struct range range);
