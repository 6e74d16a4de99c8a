/* The keys that show waits, and that go to a stall. */
#pragma once

#include "client/tui/explorer.h"

/* Returns false if `key` is not one of them. */
bool wait_keys_handle(struct explorer *explorer, int key);

/* Chooses the time of one of the stalls of `span_waits`, and opens the stall pane. */
void wait_keys_choose_stall(struct explorer *explorer, const struct stall *stall);
/* Opens the tree at the heaviest stack of the place under the cursor. */
void wait_keys_show_stacks(struct explorer *explorer);
