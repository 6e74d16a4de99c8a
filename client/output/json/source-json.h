/* Prints a function's source lines and instructions as JSON. */
#pragma once

#include <stdio.h>

#include "client/analysis/listing.h"

/* `typed` is the name that the user gave. `listing` is NULL if the view has no samples of that
 * function. */
void source_json_print(FILE *file, const struct view *view, const char *origin, const char *typed,
                       const struct listing *listing);
