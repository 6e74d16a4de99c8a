/* Walks history one interval at a time, and moves on only when the store has answered for it. */
#pragma once

#include "client/push/settings.h"

/* Runs until `settings->until_ns` or a signal. Fails when waiting cannot help, or when a run with
 * an end had profiles refused. */
bool pusher_run(const struct push_settings *settings, GError **error);
