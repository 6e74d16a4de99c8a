/* Prints the durations of regions, and the list of slow regions, as JSON. */
#pragma once

#include <stdio.h>

#include "client/analysis/regions.h"

void regions_json_print(FILE *file, const struct view *view, const char *origin,
                        const struct regions *regions);
