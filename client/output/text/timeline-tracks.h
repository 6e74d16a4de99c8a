/* Private to the timeline's text: draws the total and the tracks, with their functions' names. */
#pragma once

#include "client/output/text/timeline-chart.h"

void chart_print_total(struct chart *chart);
/* `tracks` holds struct track. A bar has full height at `full_load`. */
void chart_print_tracks(struct chart *chart, const GPtrArray *tracks, double full_load);
