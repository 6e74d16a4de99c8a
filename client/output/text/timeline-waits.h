/* Private to the timeline's text: draws waiting, with a row for each reason. */
#pragma once

#include "client/output/text/timeline-chart.h"

/* Prints, for each reason, how many threads of all tracks were stalled. */
void chart_print_lanes(struct chart *chart);
/* Prints when the track was stalled, for each reason that has enough time to draw. Returns false if
 * none has. */
bool chart_print_reasons(struct chart *chart, const struct track *track);
/* Prints when the track waited, idle or not. */
void chart_print_waiting(struct chart *chart, const struct track *track);
/* Says what the rows above mean, if any were drawn. */
void chart_print_wait_legend(const struct chart *chart);

enum style chart_reason_style(enum wait_reason reason);
