/* What each key and the mouse do. */
#pragma once

#include "client/tui/explorer.h"

enum key_result {
    KEYS_NONE, /* none was waiting */
    KEYS_HANDLED,
    KEYS_QUIT,
};

/* Takes one key, without waiting. The explorer must be up to date, and may be stale afterwards. */
enum key_result keys_handle_next(struct explorer *explorer);
