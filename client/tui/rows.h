/* Builds the rows of each pane from an analysis of the view. */
#pragma once

#include "client/tui/explorer.h"

/* Fills the explorer's `rows` and `whole_ns`. Returns the index of the row where the cursor
 * starts. */
int rows_make(struct explorer *explorer);

/* Takes ownership of the row's strings. The result is valid until the next row is added. */
struct row *rows_add(struct explorer *explorer, struct row row);
void rows_add_heading(struct explorer *explorer, const char *text);
/* Wraps the text over as many rows as it needs. */
void rows_add_note(struct explorer *explorer, enum ink ink, const char *text);
/* Like rows_add(), for one of the view's functions. */
struct row *rows_add_function(struct explorer *explorer, uint32_t function, uint64_t parent_key);
