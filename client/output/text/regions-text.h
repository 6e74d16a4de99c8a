/* The lengths of regions as a table, and each slow one with its range. */
#pragma once

#include "client/analysis/regions.h"
#include "client/output/text/terminal.h"
#include "client/output/text/time-axis.h"

/* There is at least one group. */
void regions_text_print(const struct terminal *terminal, const struct view *view,
                        const struct regions *regions, const struct time_axis *axis,
                        int64_t now_ns);
