/* The levels of history. Level 0 is full detail, and each later one is thinned from the one before
 * it. */
#pragma once

#include <stdint.h>

#define LEVEL_COUNT 8

struct level {
    uint32_t ratio; /* a busy program keeps one sample in this many */
    /* Time is divided into cells of this length, counted from the Unix epoch. Thinning moves no
     * weight from one cell to another. Each level's cell is a multiple of the finer levels'. */
    int64_t cell_ns;
    /* When size runs short, the level reaches back this many times as far as full detail. */
    double reach;
};

extern const struct level levels[LEVEL_COUNT];

/* Returns the start of the cell that holds `time_ns`. */
static inline int64_t cell_start_ns(int64_t time_ns, int64_t cell_ns)
{
    return time_ns - (time_ns % cell_ns + cell_ns) % cell_ns;
}

/* Returns the first border between cells that is not before `time_ns`. */
static inline int64_t cell_border_ns(int64_t time_ns, int64_t cell_ns)
{
    return cell_start_ns(time_ns + cell_ns - 1, cell_ns);
}
