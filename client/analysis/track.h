/* What the parts of the timeline's analysis share: tracks, and the ways to fill them. */
#pragma once

#include "client/analysis/grid.h"
#include "client/analysis/timeline.h"
#include "common/protocol.h"

struct track *track_new(const char *name);
void track_free(void *track);
/* Makes room for it. Valid until the next call. */
struct bucket *track_ensure_bucket(struct track *track, uint32_t index);
/* Like track_touch(), but returns the bucket's waiting time or its CPU time. */
int64_t *track_time_in(struct track *track, uint32_t index, bool is_wait);

/* Each fills the tracks, the total and the peak. */
void timeline_fill_from_samples(struct timeline *timeline, const struct view *view);
void timeline_fill_from_totals(struct timeline *timeline, const struct view *view);
