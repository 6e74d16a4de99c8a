/* The hottest functions, for people. */
#pragma once

#include "client/analysis/functions.h"
#include "client/output/text/terminal.h"

/* Shows the functions with at least `min_percent` of self time; if that is negative, a screenful.
 */
void functions_text_print(const struct terminal *terminal, const struct view *view,
                          double min_percent);
