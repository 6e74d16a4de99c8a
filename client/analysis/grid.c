#include "client/analysis/grid.h"

#include <stdlib.h>

#include "common/clock.h"

#define PEAK_MAX_NS (120 * NS_PER_S)

uint32_t grid_cell_at(struct grid grid, int64_t time_ns)
{
    if (time_ns <= grid.start_ns)
        return 0;
    return (uint32_t)MIN((time_ns - grid.start_ns) / grid.step_ns, grid.count - 1);
}

bool grid_take(struct grid grid, struct range *span, uint32_t *cell, int64_t *part_ns)
{
    if (span->since_ns >= span->until_ns)
        return false;
    *cell = grid_cell_at(grid, span->since_ns);
    int64_t end_ns = span->until_ns;
    if (*cell + 1 < grid.count)
        end_ns = MIN(end_ns, grid.start_ns + (*cell + 1) * grid.step_ns);
    *part_ns = end_ns - span->since_ns;
    span->since_ns = end_ns;
    return true;
}

int64_t grid_take_share(int64_t *left_ns, int64_t part_ns, int64_t rest_ns)
{
    int64_t share_ns =
        rest_ns ? (int64_t)((__int128)*left_ns * part_ns / (part_ns + rest_ns)) : *left_ns;
    *left_ns -= share_ns;
    return share_ns;
}

static int compare_loads(const void *left, const void *right)
{
    double first = *(const double *)left;
    double second = *(const double *)right;
    return (first > second) - (first < second);
}

/* Returns the higher of the loads in `cell` and in the next cell in `direction`, so that a dip of
 * one cell does not end a peak. Returns 0 if `cell` is idle, which does end the peak. */
static double load_beside(struct grid grid, const double *loads, int64_t cell, int direction)
{
    double load = 0;
    for (int i = 0; i < 2 && cell >= 0 && cell < grid.count && loads[cell] > 0;
         i++, cell += direction)
        load = MAX(load, loads[cell]);
    return load;
}

/* The peak extends while the load is closer to the maximum than to the median. On a plateau the
 * median equals the maximum, so any load of at least 3/4 of the maximum also counts. */
struct range grid_find_peak(struct grid grid, const double *loads)
{
    uint32_t first = 0;
    for (uint32_t i = 0; i < grid.count; i++)
        if (loads[i] > loads[first])
            first = i;
    if (loads[first] <= 0)
        return (struct range){0};

    g_autofree double *sorted = g_memdup2(loads, grid.count * sizeof *loads);
    qsort(sorted, grid.count, sizeof *sorted, compare_loads);
    double least = MIN((loads[first] + sorted[grid.count / 2]) / 2, loads[first] * 3 / 4);
    uint32_t last = first;
    while (last - first + 2 <= PEAK_MAX_NS / grid.step_ns) {
        double before = load_beside(grid, loads, (int64_t)first - 1, -1);
        double after = load_beside(grid, loads, (int64_t)last + 1, 1);
        if (MAX(before, after) < least)
            break;
        if (before > after)
            first--;
        else
            last++;
    }
    int64_t last_ns = grid.start_ns + last * grid.step_ns;
    return (struct range){grid.start_ns + first * grid.step_ns,
                          MIN(last_ns, INT64_MAX - grid.step_ns) + grid.step_ns};
}
