/* One request to the daemon, and the Records of its reply. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/protocol.h"
#include "common/scoped.h"
#include "proto/request.pb-c.h"
#include "proto/stream.pb-c.h"

/* Returns PROFD_SOCKET if that is set, and otherwise the system's socket. */
const char *connection_default_socket(void);

/* A leading "@" means the abstract namespace. Returns the address's size, or 0 on failure. */
socklen_t connection_address(const char *socket_path, struct sockaddr_un *address, GError **error);

struct connection *connection_open(const char *socket_path, GError **error);
void connection_free(struct connection *connection);
DEFINE_SCOPED(connection, connection_free)

/* Whether connection_open() failed because nothing listens there. */
bool connection_error_is_no_daemon(const GError *error);

/* Fills in the version. A daemon that has hung up is no failure here: its reply says why. */
bool connection_send(struct connection *connection, Profd__Request *request, GError **error);

/* Opens a connection, and sends `request` on it. */
struct connection *connection_ask(const char *socket_path, Profd__Request *request, GError **error);

/* For poll(), once connection_next() has nothing more. */
int connection_fd(const struct connection *connection);

/*
 * Never blocks. The next Record, valid until the next call; NULL with no error when it has not
 * arrived yet. A Failure becomes ERROR_FAILED, and a hang-up ERROR_CUT_SHORT.
 */
const Profd__Record *connection_next(struct connection *connection, GError **error);

/* Like connection_next(), but waits. Fails when the daemon stays silent for long, or when
 * `interrupt_fd`, which may be -1, turns readable. */
const Profd__Record *connection_await(struct connection *connection, int interrupt_fd,
                                      GError **error);
