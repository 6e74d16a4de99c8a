/* What changed between two profiles, for people. */
#pragma once

#include "client/analysis/diff.h"
#include "client/output/text/terminal.h"

/* Shows the changes of at least `min_percent` of the time; if that is negative, a screenful. */
void diff_text_print(const struct terminal *terminal, const struct diff *diff,
                     const char *const origins[SIDE_COUNT], double min_percent);

/* A sentence on what --fail-above found. The caller frees it. */
char *diff_text_gate(const struct diff *diff, double limit_percent);
