/* Divides a timeline's waiting into a few lanes, one for each reason. Each lane has its own scale,
 * so that steady waiting for one reason cannot hide a stall for another. Idle waits are left out.
 */
#pragma once

#include "client/analysis/timeline.h"

struct wait_lane {
    unsigned reasons;        /* a bit for each enum wait_reason */
    enum wait_reason reason; /* WAIT_REASON_COUNT if the lane has several */
    double top_threads;      /* the scale: no bucket has more threads waiting, on average */
};

/* Returns a new array of at most `max` struct wait_lane. A reason with too little waiting to draw
 * gets none. If too many reasons remain, those with the lowest peaks share the last lane. */
GArray *wait_lanes_new(const struct timeline *timeline, guint max);

/* Returns how full the lane is in a bucket, from 0 to 1. */
double wait_lane_share(const struct wait_lane *lane, const struct timeline *timeline,
                       uint32_t index);
/* Like wait_lane_share(), for the fullest bucket that `range` touches. */
double wait_lane_peak_share(const struct wait_lane *lane, const struct timeline *timeline,
                            struct range range);
