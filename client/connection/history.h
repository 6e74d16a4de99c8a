/* Reads a range of the daemon's history. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/selection.h"
#include "common/stream/detail.h"

struct profile;

/*
 * `socket_path` NULL means PROFD_SOCKET, or else the system's socket. Times are Unix nanoseconds:
 * a `since_ns` of 0 is the start of history, and an `until_ns` of 0 is now. `selection` may be
 * NULL.
 *
 * Fails when the reply does not begin. After that, Ctrl-C or a daemon that stops answering gives
 * what has arrived, and sets `error` too.
 */
struct profile *history_fetch(const char *socket_path, int64_t since_ns, int64_t until_ns,
                              const struct selection *selection, enum detail detail,
                              GError **error);

/* Only sends that request, for a caller that cannot wait: reply.h reads the answer. */
struct connection *history_ask(const char *socket_path, int64_t since_ns, int64_t until_ns,
                               const struct selection *selection, enum detail detail,
                               GError **error);
