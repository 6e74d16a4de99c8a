/* Private to the timeline's text: draws and lists marks, losses and the events of processes. */
#pragma once

#include "client/output/text/timeline-chart.h"

/* Returns a row with the process's start, execs, library loads and exit. */
struct chart_row *chart_draw_process(struct chart *chart, const struct process *process);
void chart_print_marks_and_losses(struct chart *chart);
/* Lists the marks and the late library loads that the functions above have drawn. */
void chart_print_notes(const struct chart *chart);
