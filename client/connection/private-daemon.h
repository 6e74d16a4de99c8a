/* Starts a temporary profd for `profctl record` when no daemon is running. It cannot outlive
 * profctl: its standard input is a pipe from profctl, and it exits when that pipe closes. */
#pragma once

#include "client/connection/connection.h"

/* Needs root. Sets *connection to a connection to the new daemon. If the daemon later fails to
 * start sampling, the connection sees a hang-up. */
struct private_daemon *private_daemon_start(struct connection **connection, GError **error);
/* Stops the daemon, and waits for it to exit. */
void private_daemon_free(struct private_daemon *daemon);
DEFINE_SCOPED(private_daemon, private_daemon_free)

const char *private_daemon_socket(const struct private_daemon *daemon);

/* Call this after a hang-up. It waits for the daemon to exit, and returns true if the daemon
 * printed its own error message. Otherwise it sets `error`. */
bool private_daemon_reported_failure(struct private_daemon *daemon, GError **error);
