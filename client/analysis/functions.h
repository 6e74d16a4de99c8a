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

/* Counts the ranked functions whose self time is at least `min_percent` of the view's time. */
guint functions_count_above(const struct view *view, const GArray *ranked, double min_percent);
