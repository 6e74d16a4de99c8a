/* The hottest functions, for scripts. */
#pragma once

#include <stdio.h>

#include "client/analysis/functions.h"

/* Those with at least `min_percent` of self time: all, if that is negative. */
void functions_json_print(FILE *file, const struct view *view, const char *origin,
                          double min_percent);
