/* The call tree for people. */
#pragma once

#include "client/analysis/tree.h"
#include "client/output/text/terminal.h"

/* Prunes what is tiny, unless `limits` says otherwise, and says so. */
void tree_text_print(const struct terminal *terminal, const struct view *view, bool inverted,
                     struct tree_limits limits);
