/* A view as one interactive page. It holds every sample, so that the page can choose among them. */
#pragma once

#include <stdio.h>

#include "client/analysis/diff.h"

/* The only source in it is what the view's profile carries. */
void report_write(FILE *file, const struct view *view, const GArray *excerpts);

/* A differential flame graph, and the functions by their change. */
void diff_report_write(FILE *file, const struct diff *diff, const char *const origins[SIDE_COUNT]);
