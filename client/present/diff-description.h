/* Phrases that say what changed, and how two profiles are compared. All outputs share them. */
#pragma once

#include "client/analysis/diff-causes.h"
#include "client/present/format.h"

/* One line of the summary at the top of a diff. */
struct diff_line {
    char *text;     /* not escaped */
    uint32_t node;  /* a diff node whose path ends the line, or 0 */
    bool is_detail; /* it belongs to the cause above it */
    int direction;  /* 1 for growth, -1 for shrinkage, or 0 */
};

/* Returns the lines (struct diff_line) that say which processes and paths account for the change.
 */
GArray *diff_description_causes(const struct diff *diff, const struct diff_causes *found);

/* Returns the line with its whole path. The caller frees it. */
char *diff_description_whole_line(const struct diff *diff, const struct diff_line *line);

/* Gives milliseconds as format_milliseconds() does, with a sign unless they are 0. */
struct short_text diff_description_signed(int64_t time_ns);

/* Returns a sentence that says whether totals or rates are compared, and why. The caller frees
 * it. */
char *diff_description_normalization(const struct diff *diff);

/* Returns a phrase for each reason why the profiles may not be comparable. The phrases are not
 * escaped. */
GStrv diff_description_warnings(const struct diff *diff);

/* Returns the unit of the diff's times: "ms" or "ms/s". */
const char *diff_description_unit(const struct diff *diff);
