/* Sums each function's time over all of its callers. */
#pragma once

#include "client/model/view.h"

struct function_time {
    uint32_t function;
    enum colour colour; /* set if all of the function's paths have the same colour */
    int64_t self_ns;
    int64_t total_ns;   /* a stack counts once, even under recursion */
    int64_t off_cpu_ns; /* the part of total_ns that is waiting */
};

/* Returns a new array of struct function_time, sorted by self time and then total time, highest
 * first. Processes and "[incomplete]" are left out. */
GArray *functions_rank(const struct view *view);

/* Sums functions into rows, whose numbers go up to `count`. If `row_of_function` is NULL, a
 * function's row is its id. Returns a new array by row, in which `function` is any one of the row's
 * functions, or 0 if the view has none of them. */
struct function_time *functions_sum(const struct view *view, const uint32_t *row_of_function,
                                    size_t count);
