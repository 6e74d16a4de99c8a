/* Prints the call tree as text. */
#pragma once

#include "client/analysis/tree.h"
#include "client/output/text/terminal.h"

/* Without a minimum, it prunes as much as it must to fit two screens. A footer says how much was
 * pruned. */
void tree_text_print(const struct terminal *terminal, const struct view *view, bool inverted,
                     struct tree_limits limits);
