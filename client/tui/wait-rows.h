/* The waits pane: the places where threads waited, ranked by time. */
#pragma once

#include "client/analysis/wait-places.h"
#include "client/tui/explorer.h"

/* Behaves like rows_make(). */
int wait_rows_make(struct explorer *explorer);

/* Returns the titles of the rows' prefix, badge and text, as one string. */
const char *wait_rows_title(const struct explorer *explorer);

/* Returns the place under the cursor, or NULL, as it does in any other pane. */
const struct wait_place *wait_rows_current(const struct explorer *explorer);
