/* Prints the hottest functions as JSON. */
#pragma once

#include <stdio.h>

#include "client/analysis/functions.h"

/* Lists the functions with at least `min_percent` of self time, or all if that is negative. */
void functions_json_print(FILE *file, const struct view *view, const char *origin,
                          double min_percent);
