/* Prints the hottest functions as text. */
#pragma once

#include "client/analysis/functions.h"
#include "client/output/text/terminal.h"

/* Shows the functions with at least `min_percent` of self time, or one screenful if `min_percent`
 * is negative. */
void functions_text_print(const struct terminal *terminal, const struct view *view,
                          double min_percent);
