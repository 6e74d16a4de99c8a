/* Prints the call tree as JSON. */
#pragma once

#include <stdio.h>

#include "client/analysis/tree.h"

/* If `limits` prune some of a node's children, the node's "pruned_ns" gives the time of those
 * children. */
void tree_json_print(FILE *file, const struct view *view, const char *origin, bool inverted,
                     struct tree_limits limits);
