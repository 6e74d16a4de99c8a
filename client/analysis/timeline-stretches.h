/* Finds the stretches of a track: the runs of buckets in which one function dominates. */
#pragma once

#include "client/analysis/track.h"

/* Works on one track at a time, which keeps `shares` small enough for the CPU's cache. */
struct stretch_finder {
    /* private */
    struct track *track;
    struct intern_table shares;                 /* each function's time in each bucket */
    double (*squared_weights)[TIME_KIND_COUNT]; /* by bucket: the variance of its time, in ns² */
};

void stretch_finder_init(struct stretch_finder *finder, struct track *track, uint32_t bucket_count);

/* Records that `part_ns` of a sample falls in `bucket`, and counts for `function`. `draw_ns` is the
 * time that one drawn stack stands for, or 0 for a timed wait. The caller adds the same time to the
 * track. */
void stretch_finder_add(struct stretch_finder *finder, enum time_kind kind, int64_t draw_ns,
                        uint32_t function, uint32_t bucket, int64_t part_ns);

/* Fills the track's stretches of each kind, and frees what the finder holds. */
void stretch_finder_finish(struct stretch_finder *finder);
