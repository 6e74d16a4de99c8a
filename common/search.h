/* The project's one binary search. */
#pragma once

#include <stddef.h>

/*
 * Returns the first index below `count` for which the expression `is_before` is false, or `count`.
 * The expression uses the variable `index`, and must be true for some prefix of the indexes and
 * false for the rest:
 *
 *     size_t first = LOWER_BOUND(i, count, ranges[i].end <= address);
 */
#define LOWER_BOUND(index, count, is_before)               \
    ({                                                     \
        size_t search_low = 0;                             \
        size_t search_high = (count);                      \
        while (search_low < search_high) {                 \
            size_t index = (search_low + search_high) / 2; \
            if (is_before)                                 \
                search_low = (index) + 1;                  \
            else                                           \
                search_high = index;                       \
        }                                                  \
        search_low;                                        \
    })
