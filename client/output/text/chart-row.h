/* One line of a chart: cells in which glyphs and labels are placed, first come, first served. */
#pragma once

#include "client/output/text/terminal.h"
#include "common/scoped.h"

/* Borrows `terminal`. */
struct chart_row *chart_row_new(const struct terminal *terminal, int width);
void chart_row_free(struct chart_row *row);
DEFINE_SCOPED(chart_row, chart_row_free)

/* How many free cells there are from `column` on. */
int chart_row_room(const struct chart_row *row, int column);
/* Places safe text, if all of it fits. */
bool chart_row_put(struct chart_row *row, int column, enum style style, const char *safe);
bool chart_row_is_empty(const struct chart_row *row);

/* Prints `margin`, which is ready for the terminal, then the cells and a newline. */
void chart_row_print(const struct chart_row *row, const char *margin);
