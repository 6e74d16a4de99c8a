/* Divides time into equal cells, such as the buckets of a timeline. */
#pragma once

#include "client/filter/time-spec.h"

/* Times before the grid belong to the first cell, and times after it belong to the last. */
struct grid {
    int64_t start_ns;
    int64_t step_ns;
    uint32_t count;
};

uint32_t grid_cell_at(struct grid grid, int64_t time_ns);
/* Removes from the front of `span` the part that lies in one cell, and gives that cell and the
 * part's length. Returns false if `span` is empty. */
bool grid_take(struct grid grid, struct range *span, uint32_t *cell, int64_t *part_ns);
/* Takes the fraction part_ns / (part_ns + rest_ns) out of *left_ns, and returns the amount taken.
 * With grid_take(), this spreads an amount evenly over a span, and loses nothing to rounding. */
int64_t grid_take_share(int64_t *left_ns, int64_t part_ns, int64_t rest_ns);
/* Returns the time range of the peak around the highest load. `loads` has one value for each cell.
 * The range is empty if all loads are 0. */
struct range grid_find_peak(struct grid grid, const double *loads);
