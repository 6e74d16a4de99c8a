/* What the parts of the timeline's analysis share: tracks, and the ways to fill them. */
#pragma once

#include "client/analysis/timeline.h"
#include "common/protocol.h"

struct track *track_new(const char *name);
void track_free(void *track);
/* Makes room for it. Valid until the next call. */
struct bucket *track_touch(struct track *track, uint32_t index);

/* Equal cells of time. The first and last take whatever lies beyond them. */
struct grid {
    int64_t start_ns;
    int64_t step_ns;
    uint32_t count;
};

uint32_t grid_cell_at(struct grid grid, int64_t time_ns);
/* Takes the part that lies in one cell off the front of `span`. False when nothing is left. */
bool grid_take(struct grid grid, struct range *span, uint32_t *cell, int64_t *part_ns);
/* The cells around the highest of `loads`, which has one value for each. */
struct range grid_find_peak(struct grid grid, const double *loads);

/* Each fills the tracks, the total and the peak. */
void timeline_fill_from_samples(struct timeline *timeline, const struct view *view);
void timeline_fill_from_totals(struct timeline *timeline, const struct view *view);
