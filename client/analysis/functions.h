/* Each function's time, wherever it was called from. */
#pragma once

#include "client/model/view.h"

struct function_time {
    uint32_t function;
    enum colour colour; /* that all of its paths have */
    int64_t self_ns;
    int64_t total_ns;   /* a stack counts once, however often the function is on it */
    int64_t off_cpu_ns; /* the part of total_ns that is waiting */
};

/* struct function_time, by falling self time and then total time. Processes and "[incomplete]" are
 * no functions, and are left out. */
GArray *functions_rank(const struct view *view);

/* How many of the ranked functions have at least that part of the view's time as self time. */
guint functions_count_above(const struct view *view, const GArray *ranked, double min_percent);
