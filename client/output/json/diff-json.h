/* Prints the differences between two profiles as JSON. */
#pragma once

#include <stdio.h>

#include "client/analysis/diff-causes.h"

/* The member "summary" describes the new profile. `min_percent` (--min) and `limit_percent`
 * (--fail-above) are negative if the user did not give them. */
void diff_json_print(FILE *file, const struct diff *diff, const struct diff_causes *causes,
                     const char *const origins[SIDE_COUNT], double min_percent,
                     double limit_percent);
