/* The rows of `profctl functions`: functions, modules or source files, in the order of --sort. */
#pragma once

#include "client/analysis/functions.h"

struct ranked_row {
    /* A module or a file is described as a function of that name. A file's module is "" if the
     * file's code is in several. */
    const struct function *function;
    struct function_time time;
};

struct ranking {
    GArray *rows; /* struct ranked_row */
    bool by_total;

    /* private */
    int64_t whole_ns;
    GPtrArray *owned; /* the functions and names that describe modules and files */
};

/* Borrows `view`, whose filters say what to rank and how. */
struct ranking *ranking_new(const struct view *view);
void ranking_free(struct ranking *ranking);
DEFINE_SCOPED(ranking, ranking_free)

/* Counts the rows whose time, of the kind that they are sorted by, is at least `min_percent` of the
 * view's time. */
guint ranking_count_above(const struct ranking *ranking, double min_percent);
