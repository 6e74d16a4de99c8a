/* The timeline above the panes: load against the clock, with the chosen range, marks and gaps. */
#pragma once

#include "client/output/text/time-axis.h"
#include "client/tui/explorer.h"

/* The area's last two lines are the axis. */
void timeline_bar_draw(struct explorer *explorer, struct area area);

struct time_axis timeline_bar_axis(const struct explorer *explorer);

/* The time under two columns of the screen and all between them. */
struct range timeline_bar_range_at(const struct explorer *explorer, int one_x, int other_x);
