/* The waits that have not ended yet. Each keeps a copy of its stack, and is reported in pieces. */
#pragma once

#include "daemon/pipeline/raw-sample.h"

/* Is called with each piece of a wait, as a sample that it borrows. */
typedef void wait_piece_handler(void *context, const struct raw_sample *piece);

struct wait_table *wait_table_new(wait_piece_handler *handler, void *context);
void wait_table_free(struct wait_table *table);

/* Copies `wait`, whose time is when the wait began. Returns false if there is no room. If the
 * wait is open already, the rest of it gets this stack. */
bool wait_table_open(struct wait_table *table, const struct raw_sample *wait);
/* Reports the last piece of the wait that a KERNEL_EVENT_WAIT_END refers to. */
void wait_table_end(struct wait_table *table, const struct kernel_event *end);
/* Reports every open wait up to `until_ns`. */
void wait_table_cut(struct wait_table *table, int64_t until_ns);
void wait_table_clear(struct wait_table *table);
