/* Draws the rows of a pane: as a table with bars, or as a flame graph. */
#pragma once

#include "client/tui/explorer.h"

/* Both functions scroll so that the cursor is visible. */
void pane_draw_table(struct explorer *explorer, struct area area);
void pane_draw_flame(struct explorer *explorer, struct area area);

/* Draws the busiest consumers at the top of the area, in the columns of the table that follows.
 * Returns the rest of the area. */
struct area pane_draw_busy(struct explorer *explorer, struct area area);

/* Returns the index of the ROW_ITEM row that was drawn at a screen position, or -1. */
int pane_row_at(const struct explorer *explorer, int y, int x);
