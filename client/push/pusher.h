/* Pushes history one interval at a time, and advances only after the store has answered for that
 * interval. */
#pragma once

#include "client/push/settings.h"

/* Runs until `settings->until_ns` or a signal. Fails on an error that retrying cannot fix, or if
 * the store refused profiles in a run with an end time. */
bool pusher_run(const struct push_settings *settings, GError **error);
