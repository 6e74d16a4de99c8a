/* Reads history for the pusher. history_fetch() is not suitable: it catches signals itself, and
 * does not report whether more samples may still arrive. */
#pragma once

#include "client/model/profile.h"
#include "client/push/settings.h"

/* Returns a profile of the whole range, or NULL on failure. Sets *is_complete to false if the
 * daemon may still add samples or names to the range. */
struct profile *history_reader_fetch(const struct push_settings *settings, struct range range,
                                     int interrupt_fd, bool *is_complete, GError **error);

/* Sets *since_ns to the time at which history begins, or to 0 if there is no history. */
bool history_reader_find_start(const struct push_settings *settings, int interrupt_fd,
                               int64_t *since_ns, GError **error);
