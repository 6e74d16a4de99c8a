/* The call tree for scripts. */
#pragma once

#include <stdio.h>

#include "client/analysis/tree.h"

/* A node whose children `limits` cut has their time as "pruned_ns". */
void tree_json_print(FILE *file, const struct view *view, const char *origin, bool inverted,
                     struct tree_limits limits);
