/* A function's callers and callees, for scripts. */
#pragma once

#include <stdio.h>

#include "client/analysis/callers.h"

/* Leaves out neighbours with less than `min_percent` of the function's time. */
void callers_json_print(FILE *file, const struct view *view, const char *origin,
                        const struct callers *callers, double min_percent);

/* The same keys, for a view with no samples in which to look for `typed`. */
void callers_json_print_none(FILE *file, const struct view *view, const char *origin,
                             const char *typed);
