/* One line of a text chart. Text is placed in its cells, one for each column. A cell that is filled
 * is never overwritten. */
#pragma once

#include "client/output/text/terminal.h"
#include "common/scoped.h"

/* Borrows `terminal`. */
struct chart_row *chart_row_new(const struct terminal *terminal, int width);
void chart_row_free(struct chart_row *row);
DEFINE_SCOPED(chart_row, chart_row_free)

/* Returns the number of consecutive free cells that start at `column`. */
int chart_row_room(const struct chart_row *row, int column);
/* Places escaped text at `column`. Returns false, and places nothing, if it does not all fit. */
bool chart_row_put(struct chart_row *row, int column, enum style style, const char *safe);
bool chart_row_is_empty(const struct chart_row *row);

/* Prints `margin` unchanged, then the cells and a newline. */
void chart_row_print(const struct chart_row *row, const char *margin);
