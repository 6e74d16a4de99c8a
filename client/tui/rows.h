/* Lays out an analysis of the view as the rows of a pane. */
#pragma once

#include "client/tui/explorer.h"

/* Fills the explorer's `rows` and `whole_ns`. Returns the row at which the cursor begins. */
int rows_make(struct explorer *explorer);

/* Appends an item for one of the view's functions. It is valid until the next row is added. */
struct row *rows_add_function(struct explorer *explorer, uint32_t function, uint64_t parent_key);
