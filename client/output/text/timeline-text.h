/* Prints a timeline as a text chart, with one column for each bucket. */
#pragma once

#include "client/analysis/timeline.h"
#include "client/output/text/time-axis.h"

/* Returns how many buckets fit beside the tracks' names. */
uint32_t timeline_text_bucket_count(const struct terminal *terminal, const struct view *view);

/* Replaces summary_text_print() for a view that has history's totals and no samples. */
void timeline_text_print_totals_header(const struct terminal *terminal, const struct view *view,
                                       const char *origin);

/* Fills the timeline's `stalls` with as many as the text has room for. */
void timeline_text_find_stalls(struct timeline *timeline, const struct view *view);

struct timeline_text_options {
    /* If this is negative, the first ten tracks are drawn, and those of the timeline's stalls. */
    double min_percent;
    /* These are for the commands that are printed. */
    const char *source_flags; /* such as " -i a.profd", quoted for the shell; may be NULL */
    int64_t now_ns;
};

void timeline_text_print(const struct terminal *terminal, const struct view *view,
                         const struct timeline *timeline, const struct time_axis *axis,
                         struct timeline_text_options options);
