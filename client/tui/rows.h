/* Builds the rows of each pane from an analysis of the view. */
#pragma once

#include "client/tui/explorer.h"

/* Fills the explorer's `rows` and `whole_ns`. Returns the index of the row where the cursor
 * starts. */
int rows_make(struct explorer *explorer);

/* Appends a row for one of the view's functions. The pointer is valid until the next row is
 * added. */
struct row *rows_add_function(struct explorer *explorer, uint32_t function, uint64_t parent_key);
