/* Private to the timeline's text: draws and lists the longest stalls. */
#pragma once

#include "client/output/text/timeline-chart.h"

/* Prints a row for each stall, with a line under the columns that it covers. */
void chart_print_stalls(const struct chart *chart);
/* Lists the stalls, with the commands that explain them. */
void chart_list_stalls(const struct chart *chart);
