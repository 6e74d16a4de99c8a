/* Writes a view as one interactive HTML page. The page holds every sample, so that it can filter
 * them. */
#pragma once

#include <stdio.h>

#include "client/analysis/diff-causes.h"

/* `excerpts` (struct source_text) is the source code to include, or NULL. */
void report_write(FILE *file, const struct view *view, const GArray *excerpts);

/* Writes a page with a differential flame graph, and the functions ranked by their change. */
void diff_report_write(FILE *file, const struct diff *diff, const struct diff_causes *causes,
                       const char *const origins[SIDE_COUNT]);
