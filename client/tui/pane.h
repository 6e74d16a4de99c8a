/* Draws the rows of a pane: as a table with bars, or as a flame graph. */
#pragma once

#include "client/tui/explorer.h"

/* Each scrolls so that the cursor is in sight. */
void pane_draw_table(struct explorer *explorer, struct area area);
void pane_draw_flame(struct explorer *explorer, struct area area);

/* The index of the item that was drawn at a cell, or -1. */
int pane_row_at(const struct explorer *explorer, int y, int x);
