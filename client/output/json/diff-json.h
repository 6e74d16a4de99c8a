/* Prints the differences between two profiles as JSON. */
#pragma once

#include <stdio.h>

#include "client/analysis/diff.h"

/* The member "summary" describes the new profile. `min_percent` (--min) and `limit_percent`
 * (--fail-above) are negative if the user did not give them. */
void diff_json_print(FILE *file, const struct diff *diff, const char *const origins[SIDE_COUNT],
                     double min_percent, double limit_percent);
