/* Prints the call tree as JSON. */
#pragma once

#include <stdio.h>

#include "client/analysis/tree.h"

/* If `limits` prune some of a node's children, the node has their time as "pruned_ns". */
void tree_json_print(FILE *file, const struct view *view, const char *origin, bool inverted,
                     struct tree_limits limits);
