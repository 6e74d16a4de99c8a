/* Prints the differences between two profiles as JSON. */
#pragma once

#include <stdio.h>

#include "client/analysis/diff.h"

/* "summary" describes the new profile. Each percentage is negative if the user gave none. */
void diff_json_print(FILE *file, const struct diff *diff, const char *const origins[SIDE_COUNT],
                     double min_percent, double limit_percent);
