/* What changed between two profiles, for people. */
#pragma once

#include "client/analysis/diff.h"
#include "client/output/text/terminal.h"

/* Shows the changes of at least `min_percent` of the time; if that is negative, a screenful. */
void diff_text_print(const struct terminal *terminal, const struct diff *diff,
                     const char *const origins[SIDE_COUNT], double min_percent);

/* A sentence on what --fail-above found. The caller frees it. */
char *diff_text_gate(const struct diff *diff, double limit_percent);

/* A sentence on whether totals or rates are compared, and why. The caller frees it. */
char *diff_text_normalization(const struct diff *diff);

/* Each way in which the two sides may not be comparable, as a phrase of raw text. */
GStrv diff_text_warnings(const struct diff *diff);

/* Of its times: "ms" or "ms/s". */
const char *diff_text_unit(const struct diff *diff);
