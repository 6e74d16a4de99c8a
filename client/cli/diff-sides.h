/* Loads the two sides of a diff. Each is a file or, if no file has its name, a range of history. */
#pragma once

#include "client/analysis/module-matching.h"
#include "client/cli/input.h"
#include "client/model/view-labels.h"

/* The views no longer have their samples: one side's are dropped before the other's are read. */
struct diff_sides {
    struct input *inputs[SIDE_COUNT];
    struct view_labels *labels[SIDE_COUNT];
};

/* Borrows `options`, whose arguments are the sides. */
struct diff_sides *diff_sides_open(const struct options *options, GError **error);
void diff_sides_free(struct diff_sides *sides);
DEFINE_SCOPED(diff_sides, diff_sides_free)
