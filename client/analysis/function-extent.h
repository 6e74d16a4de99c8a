/* Finds the first and last lines of a function in its source text. Debug information gives only the
 * line of the function's name, so the end is found by matching braces. */
#pragma once

#include "client/analysis/source-lines.h"

#define FUNCTION_MAX_LINES 20000

/* Both functions take the line of the function's name, and return that same line if they find no
 * earlier start or later end. */
uint32_t function_extent_first_line(const struct source_lines *source, uint32_t named);
uint32_t function_extent_last_line(const struct source_lines *source, uint32_t first);
