/* The call tree as rows: the nodes that are open, or the boxes that are wide enough to see. */
#pragma once

#include "client/tui/explorer.h"

/* Both are as rows_make(). A node comes before its children. */
int tree_rows_make(struct explorer *explorer);
int flame_rows_make(struct explorer *explorer);

void tree_rows_set_open(struct explorer *explorer, uint64_t key, bool is_open);

/* Opens the upright tree down to the heaviest nodes that the search finds. */
void tree_rows_open_matches(struct explorer *explorer);
