/* Prints a function's callers and callees as text. Percentages are of the function's time. */
#pragma once

#include "client/analysis/callers.h"
#include "client/output/text/terminal.h"

/* Rows under `min_percent` are merged into one. A negative value means TABLE_MIN_PERCENT. */
void callers_text_print(const struct terminal *terminal, const struct view *view,
                        const struct callers *callers, double min_percent);
