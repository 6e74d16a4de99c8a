/* Handles the keyboard and the mouse. */
#pragma once

#include "client/tui/explorer.h"

enum key_result {
    KEYS_NONE, /* no key was waiting */
    KEYS_HANDLED,
    KEYS_QUIT,
};

/* Handles one key, without waiting. The explorer must be up to date before the call, and may be
 * stale after it. */
enum key_result keys_handle_next(struct explorer *explorer);
