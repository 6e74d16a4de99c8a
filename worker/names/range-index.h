/* Address ranges that may nest or overlap, searched for the innermost one around an address. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct range {
    uint64_t start;
    uint64_t value;
    uint32_t size;
    uint32_t outer; /* 1 + the position of the nearest earlier range that ends later, or 0 */
};

/* An array of struct range: add them all, sort once, then search. */
GArray *range_index_new(void);

/* Leaves out a range that runs backwards or spans 4 GiB. */
void range_index_add(GArray *index, uint64_t start, uint64_t end, uint64_t value);
void range_index_sort(GArray *index);

/* How many ranges start at or before `address`. */
guint range_index_count_started(const GArray *index, uint64_t address);

/* Of equal ranges, gives the last in the array, which has the lowest value. NULL when none. */
const struct range *range_index_find(const GArray *index, uint64_t address);

/* The shortest range that starts exactly there, even an empty one. NULL when none. */
const struct range *range_index_starting_at(const GArray *index, uint64_t address);
