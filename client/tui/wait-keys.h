/* The keys that show waits, and that go to a stall. */
#pragma once

#include "client/tui/explorer.h"

/* Returns false if `key` is not one of them. */
bool wait_keys_handle(struct explorer *explorer, int key);
