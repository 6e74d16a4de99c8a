/* Prints a timeline as JSON. */
#pragma once

#include <stdio.h>

#include "client/analysis/timeline.h"

void timeline_json_print(FILE *file, const struct view *view, const char *origin,
                         const struct timeline *timeline, double min_percent);
