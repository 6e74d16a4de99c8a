/* Draws the timeline above the panes: CPU load and waiting over time, with the chosen range, marks
 * and gaps. */
#pragma once

#include "client/output/text/time-axis.h"
#include "client/tui/explorer.h"

/* The last two lines of `area` hold the axis, and timeline_bar_wait_lines() above them the lanes
 * of waits and the longest stalls. */
void timeline_bar_draw(struct explorer *explorer, struct area area);
int timeline_bar_wait_lines(const struct explorer *explorer);
/* Draws the scales of the lanes, if there are any. Returns the next free column. */
int timeline_bar_draw_legend(struct explorer *explorer, int y, int x);

struct time_axis timeline_bar_axis(const struct explorer *explorer);

/* Returns the time range that two screen columns, and all columns between them, cover. */
struct range timeline_bar_range_at(const struct explorer *explorer, int one_x, int other_x);
/* Returns the stall that a click on a lane or on the line of stalls means, or NULL. */
const struct stall *timeline_bar_stall_at(const struct explorer *explorer, int y, int x);
