#pragma once

#include <stdio.h>

#include "client/analysis/wait-places.h"

/* Lists the idle places too, after the others. A negative `min_percent` leaves out nothing. */
void waits_json_print(FILE *file, const struct view *view, const char *origin,
                      const struct wait_places *places, double min_percent);
