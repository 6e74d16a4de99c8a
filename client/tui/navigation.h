/* Moves the cursor in a list, a tree or a flame graph. */
#pragma once

#include "client/tui/explorer.h"

/* Moves down the screen by `lines`, or up if that is negative. In the flame graph, up goes to the
 * heaviest callee. */
void navigation_vertically(struct explorer *explorer, int lines);
/* `direction` is -1 for left or 1 for right. In the tree, right opens a node and left closes it. */
void navigation_sideways(struct explorer *explorer, int direction);

/* Moves to the next (1) or previous (-1) search match. If `direction` is 0, it moves to the first
 * exact match, or else to the first match. */
void navigation_to_match(struct explorer *explorer, int direction);
/* Moves to the row with the next lower total time. From the row with the least time, it wraps
 * around to the hottest row. */
void navigation_to_next_hottest(struct explorer *explorer);
/* Opens and follows the heaviest child at each level, down to a function whose time is mostly self
 * time. */
void navigation_along_heaviest_path(struct explorer *explorer);

void navigation_set_open(struct explorer *explorer, bool is_open);
/* Zooms so that the cursor's box fills the flame graph's width, or zooms out if it already does. */
void navigation_zoom(struct explorer *explorer);
