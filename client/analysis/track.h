/* Private to the timeline's source files: creates tracks and fills their buckets. */
#pragma once

#include "client/analysis/grid.h"
#include "client/analysis/timeline.h"
#include "common/protocol.h"

struct track *track_new(const char *name);
void track_free(void *track);
/* Returns the bucket at `index`, growing the track if needed. The pointer is valid until the next
 * call. */
struct bucket *track_ensure_bucket(struct track *track, uint32_t index);

/* A sample's time that is being spread evenly over the buckets. */
struct spread {
    struct range span;
    int64_t left_ns;
};

struct spread spread_of_wait(const struct sample *wait);
/* Takes the share that falls in its next bucket. Returns false if there is none. */
bool spread_take(struct spread *spread, struct grid buckets, uint32_t *index, int64_t *share_ns);
/* Adds waiting to a bucket. `flags` are those of the view's stack. */
void track_add_wait(struct track *track, uint32_t index, uint32_t flags, int64_t time_ns);

/* Both functions fill the timeline's `tracks`, `total`, `peak` and `track_of_thread`. */
void timeline_fill_from_samples(struct timeline *timeline, const struct view *view);
void timeline_fill_from_totals(struct timeline *timeline, const struct view *view,
                               const struct profile *profile);
