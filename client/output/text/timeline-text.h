/* Prints a timeline as a text chart, with one column for each bucket. */
#pragma once

#include "client/analysis/timeline.h"
#include "client/output/text/time-axis.h"

/* Returns how many buckets fit beside the tracks' names. */
uint32_t timeline_text_bucket_count(const struct terminal *terminal, const struct view *view);

/* Replaces summary_text_print() for a view that has history's totals and no samples. */
void timeline_text_print_totals_header(const struct terminal *terminal, const struct view *view,
                                       const char *origin);

/* If `min_percent` is negative, it draws the first ten tracks. */
void timeline_text_print(const struct terminal *terminal, const struct view *view,
                         const struct timeline *timeline, const struct time_axis *axis,
                         double min_percent);
