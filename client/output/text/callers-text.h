/* A function's callers and callees, for people. Percentages are of the function's time. */
#pragma once

#include "client/analysis/callers.h"
#include "client/output/text/terminal.h"

/* Sums up the rows with less than `min_percent`; if that is negative, the tiny ones. */
void callers_text_print(const struct terminal *terminal, const struct view *view,
                        const struct callers *callers, double min_percent);
