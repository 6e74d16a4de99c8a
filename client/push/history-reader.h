/*
 * What a pusher asks the daemon. history_fetch() will not do: it takes signals for itself, and does
 * not tell whether more samples are on their way.
 */
#pragma once

#include "client/model/profile.h"
#include "client/push/settings.h"

/* All of the range, or nothing. *settled is false when samples or names may still be added. */
struct profile *history_reader_fetch(const struct push_settings *settings, struct range range,
                                     int interrupt_fd, bool *is_complete, GError **error);

/* Where history begins; 0 while there is none. */
bool history_reader_find_start(const struct push_settings *settings, int interrupt_fd,
                               int64_t *since_ns, GError **error);
