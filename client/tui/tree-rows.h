/* Builds rows from the call tree: the open nodes for the tree pane, or the visible boxes for the
 * flame graph. */
#pragma once

#include "client/tui/explorer.h"

/* Both behave like rows_make(). A node's row comes before its children's rows. */
int tree_rows_make(struct explorer *explorer);
int flame_rows_make(struct explorer *explorer);

void tree_rows_set_open(struct explorer *explorer, uint64_t key, bool is_open);
bool tree_rows_was_opened(const struct explorer *explorer, uint64_t key);

/* Opens the top-down tree as far as one of the view's paths, and returns the key of its row. */
uint64_t tree_rows_reveal(struct explorer *explorer, uint32_t path);

/* Opens the tree down to the heaviest nodes that match the search. The tree must not be
 * inverted. */
void tree_rows_open_matches(struct explorer *explorer);
