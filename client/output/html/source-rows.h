/*
 * Writes the source lines that a report shows, and which of those lines each stack passes through.
 * The page uses this to recompute each line's time for any selection. Stacks share prefixes, so
 * their lines are stored as a tree: each node, or "link", holds one source line and refers to the
 * link of the nearest caller that has one.
 */
#pragma once

#include <stdio.h>

#include "client/model/view.h"

void source_rows_write(FILE *file, const struct view *view, const GArray *excerpts);
