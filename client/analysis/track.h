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
/* Like track_ensure_bucket(), but returns the bucket's waiting time or its CPU time. */
int64_t *track_time_in(struct track *track, uint32_t index, bool is_wait);
/* Counts `time_ns` of the bucket's `off_cpu_ns` as waiting that is not idle. */
void track_add_stalled(struct track *track, uint32_t index, enum wait_reason reason,
                       int64_t time_ns);

/* Both functions fill the timeline's `tracks`, `total` and `peak`. */
void timeline_fill_from_samples(struct timeline *timeline, const struct view *view);
void timeline_fill_from_totals(struct timeline *timeline, const struct view *view);
