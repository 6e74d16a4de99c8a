/* A profd of our own, for a recording on a machine where none runs. It cannot outlive us: it exits
 * when its standard input, a pipe that only we hold, is closed. */
#pragma once

#include "client/connection/connection.h"

/* Needs root. Sets *connection to its first client. The daemon may still fail to start sampling,
 * which shows as a hang-up. */
struct private_daemon *private_daemon_start(struct connection **connection, GError **error);
/* Stops it, and waits until it is gone. */
void private_daemon_free(struct private_daemon *daemon);
DEFINE_SCOPED(private_daemon, private_daemon_free)

const char *private_daemon_socket(const struct private_daemon *daemon);

/* After a hang-up: waits for its exit. True when it has told the user why by itself; otherwise
 * this sets `error`. */
bool private_daemon_reported_failure(struct private_daemon *daemon, GError **error);
