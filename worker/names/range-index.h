/*
 * An index of address ranges that may nest or overlap. A search finds the innermost range around an
 * address.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

struct range {
    uint64_t start;
    uint64_t value;
    uint32_t size;
    uint32_t outer; /* 1 + the position of the nearest earlier range that ends later, or 0 */
};

/* Returns an array of struct range. Add all ranges, sort once, and then search. */
GArray *range_index_new(void);

/* Ignores a range that ends before it starts, or is 4 GiB or longer. */
void range_index_add(GArray *index, uint64_t start, uint64_t end, uint64_t value);
void range_index_sort(GArray *index);

/* How many ranges start at or before `address`. */
guint range_index_count_started(const GArray *index, uint64_t address);

/* Returns the innermost range around `address`, or NULL. Among equal ranges it returns the last in
 * the array, which has the lowest value. */
const struct range *range_index_find(const GArray *index, uint64_t address);

/* Returns the shortest range that starts exactly at `address`, even an empty one, or NULL. */
const struct range *range_index_starting_at(const GArray *index, uint64_t address);
