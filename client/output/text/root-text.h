/* Draws a root of the call tree, with the labels of the processes that it holds. */
#pragma once

#include "client/analysis/root-details.h"
#include "client/analysis/tree.h"
#include "client/output/text/table.h"

/* Adds the root's row to the table, and a row for each of its busiest labels. `guides` come before
 * those labels. */
void root_text_add(const struct terminal *terminal, struct table *table, const struct view *view,
                   const struct tree_row *row, const struct root_detail *root, const char *guides);
