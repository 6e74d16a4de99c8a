/* A function's lines and instructions as JSON. */
#pragma once

#include <stdio.h>

#include "client/analysis/listing.h"

/* `listing` is NULL when the view has no samples of the function that was `typed`. */
void source_json_print(FILE *file, const struct view *view, const char *origin, const char *typed,
                       const struct listing *listing);
