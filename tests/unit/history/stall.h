/* Keeps a store's archive busy for as long as a test likes, as a disk that does not answer would.
 */
#pragma once

#include "daemon/history/store.h"

/* Returns a descriptor. The stall ends when the descriptor is closed. */
int stall_begin(struct store *store);
/* The same, but the tasks that have been submitted run first, and this does not wait for them. */
int stall_begin_after_tasks(struct store *store);
/* Sleeps until the store reports the stall. */
void stall_wait_until_noticed(const struct store *store);
