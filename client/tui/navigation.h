/* How the cursor gets about in a list, a tree and a flame graph. */
#pragma once

#include "client/tui/explorer.h"

/* Down the screen by that many lines. In the flame graph, up leads to the heaviest callee. */
void navigation_vertically(struct explorer *explorer, int lines);
/* In the tree, right opens and left closes. A `direction` is -1 or 1. */
void navigation_sideways(struct explorer *explorer, int direction);

/* With `direction` 0, to the first with exactly that name, or else the first. */
void navigation_to_match(struct explorer *explorer, int direction);
/* To the row with the most time after this one; from the last, to the hottest again. */
void navigation_to_next_hottest(struct explorer *explorer);
/* Opens the way, as far as a function whose time is mostly its own. */
void navigation_along_heaviest_path(struct explorer *explorer);

void navigation_set_open(struct explorer *explorer, bool is_open);
/* Lets the box fill the flame graph's width, or ends that if it does. */
void navigation_zoom(struct explorer *explorer);
