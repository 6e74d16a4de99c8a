/* Who is busy: the lines above the hot functions, and the pane that narrows the view to one of
 * them. */
#pragma once

#include "client/tui/explorer.h"

/* Returns the consumers (struct consumer) of the explorer's view. They last as long as the view. */
const GArray *busy_consumers(struct explorer *explorer);

/* The caller frees the strings of the row. */
struct row busy_row(const struct explorer *explorer, const struct consumer *consumer);

/* Fills the rows of PANE_BUSY. They include the consumers that the user's pick leaves out. */
int busy_rows_make(struct explorer *explorer);

/* Returns the titles of a row's `text` and `right_text`. */
const char *busy_title(const struct explorer *explorer);
const char *busy_right_title(const struct explorer *explorer);

/* Returns a root's name together with its processes' labels. The caller frees it. */
char *busy_root_text(struct explorer *explorer, uint32_t function);
