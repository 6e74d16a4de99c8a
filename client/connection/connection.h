/* A connection to the daemon: it sends a request, and reads the Records of the reply. */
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

/* Fills in `address`. A leading "@" means the abstract namespace. Returns the address's size, or 0
 * on failure. */
socklen_t connection_address(const char *socket_path, struct sockaddr_un *address, GError **error);

struct connection *connection_open(const char *socket_path, GError **error);
void connection_free(struct connection *connection);
DEFINE_SCOPED(connection, connection_free)

/* True if connection_open() failed because nothing listens on the socket. */
bool connection_error_is_no_daemon(const GError *error);

/* Sets the request's version, and sends it. It is not an error here if the daemon has hung up:
 * reading the reply gives the reason. */
bool connection_send(struct connection *connection, Profd__Request *request, GError **error);

/* Opens a connection, and sends `request` on it. */
struct connection *connection_ask(const char *socket_path, Profd__Request *request, GError **error);

/* Returns the descriptor to poll after connection_next() has returned NULL. */
int connection_fd(const struct connection *connection);

/*
 * Returns the next Record without blocking. The Record is valid until the next call. Returns NULL
 * with no error if it has not arrived yet. A Failure record becomes ERROR_FAILED, and a hang-up
 * becomes ERROR_CUT_SHORT.
 */
const Profd__Record *connection_next(struct connection *connection, GError **error);

/* Waits until bytes arrive on any of the connections, some of which may be NULL. Fails as
 * connection_await() does. */
bool connection_wait(struct connection *const *connections, size_t count, int interrupt_fd,
                     GError **error);

/* Fails if `interrupt_fd` is readable. It does not block. */
bool connection_check_interrupt(int interrupt_fd, GError **error);

/* Like connection_next(), but blocks. Fails if the daemon sends nothing for 30 s, or if
 * `interrupt_fd` becomes readable. `interrupt_fd` may be -1. */
const Profd__Record *connection_await(struct connection *connection, int interrupt_fd,
                                      GError **error);
