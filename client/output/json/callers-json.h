/* Prints a function's callers and callees as JSON. */
#pragma once

#include <stdio.h>

#include "client/analysis/callers.h"

/* Leaves out callers and callees with less than `min_percent` of the function's time. */
void callers_json_print(FILE *file, const struct view *view, const char *origin,
                        const struct callers *callers, double min_percent);

/* Prints the same keys with empty values. Use it if the view has no samples of the function.
 * `typed` is the name that the user gave. */
void callers_json_print_none(FILE *file, const struct view *view, const char *origin,
                             const char *typed);
