/* The waits that have not ended. Each keeps its stack, and is reported a stretch at a time. */
#pragma once

#include "daemon/pipeline/raw-sample.h"

/* Gets a stretch of a wait as a sample, which it borrows. */
typedef void stretch_handler(void *context, const struct raw_sample *stretch);

struct wait_table *wait_table_new(stretch_handler *handler, void *context);
void wait_table_free(struct wait_table *table);

/* Copies `wait`, whose time is when it began. False when there is no room. */
bool wait_table_open(struct wait_table *table, const struct raw_sample *wait);
/* Reports the rest of the wait that an KERNEL_EVENT_WAIT_END is about. */
void wait_table_end(struct wait_table *table, const struct kernel_event *end);
/* Reports every open wait up to `until_ns`. */
void wait_table_cut(struct wait_table *table, int64_t until_ns);
void wait_table_clear(struct wait_table *table);
