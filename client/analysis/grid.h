/* Divides time into equal cells, such as the buckets of a timeline. */
#pragma once

#include "client/filter/time-spec.h"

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
