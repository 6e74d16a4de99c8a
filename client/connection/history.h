/* Reads a range of the daemon's history. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/selection.h"
#include "common/stream/detail.h"

struct profile;

/*
 * Requests a range of history, and waits for all of it. Times are Unix nanoseconds: a `since_ns` of
 * 0 is the start of history, and an `until_ns` of 0 is now. `selection` may be NULL.
 *
 * Returns NULL if the reply never begins. If Ctrl-C or a silent daemon interrupts the reply later,
 * it returns the partial profile and also sets `error`.
 */
struct profile *history_fetch(const char *socket_path, int64_t since_ns, int64_t until_ns,
                              const struct selection *selection, enum detail detail,
                              enum totals_key totals_key, GError **error);

/* Sends the same request as history_fetch(), but does not wait. Read the answer with reply.h. */
struct connection *history_ask(const char *socket_path, int64_t since_ns, int64_t until_ns,
                               const struct selection *selection, enum detail detail,
                               enum totals_key totals_key, GError **error);
