/* Prints the durations of regions as a table, and each slow region with its time range. */
#pragma once

#include "client/analysis/regions.h"
#include "client/output/text/terminal.h"
#include "client/output/text/time-axis.h"

/* `regions->groups` must not be empty. */
void regions_text_print(const struct terminal *terminal, const struct view *view,
                        const struct regions *regions, const struct time_axis *axis,
                        int64_t now_ns);
