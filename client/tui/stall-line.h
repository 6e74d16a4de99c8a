/* The line of the timeline bar that names the longest stalls, each at its place in time. */
#pragma once

#include "client/tui/explorer.h"

/* Both need the explorer's `span_waits`. */
void stall_line_draw(struct explorer *explorer, int y);
/* Returns the stall whose mark or label is in that column of the screen, or NULL. */
const struct stall *stall_line_at(const struct explorer *explorer, int x);
