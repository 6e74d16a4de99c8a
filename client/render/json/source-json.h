/* A function's lines and instructions as JSON. */
#pragma once

#include <stdio.h>

#include "client/analysis/listing.h"

/* `listing` is NULL for a view with no samples. */
void source_json_print(FILE *file, const struct view *view, const char *origin,
                       const struct listing *listing);
