/* What changed between two profiles, for scripts. */
#pragma once

#include <stdio.h>

#include "client/analysis/diff.h"

/* "summary" is the new side's. Either percentage is negative when the user gave none. */
void diff_json_print(FILE *file, const struct diff *diff, const char *const origins[SIDE_COUNT],
                     double min_percent, double limit_percent);
