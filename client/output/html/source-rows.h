/*
 * The source that a report shows, and which of its rows each stack runs through: the page adds up
 * their heat anew for every selection. Stacks share their prefixes, so those rows form a tree.
 */
#pragma once

#include <stdio.h>

#include "client/model/view.h"

void source_rows_write(FILE *file, const struct view *view, const GArray *excerpts);
