/* Prints the differences between two profiles as text. */
#pragma once

#include "client/analysis/diff-causes.h"
#include "client/output/text/terminal.h"

/* Shows the changes of at least `min_percent` of the time, or one screenful if `min_percent` is
 * negative. */
void diff_text_print(const struct terminal *terminal, const struct diff *diff,
                     const struct diff_causes *causes, const char *const origins[SIDE_COUNT],
                     double min_percent);

/* Returns a sentence with the result of --fail-above. The caller frees it. */
char *diff_text_gate(const struct diff *diff, double limit_percent);
