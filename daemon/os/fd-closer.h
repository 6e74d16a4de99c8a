/* Descriptors that peers send, and the sockets that they wait in. Closing one can take as long as
 * its sender likes, as on a FUSE mount, so each user's are closed on threads of that user's own. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "daemon/query/peer.h"

struct fd_closer *fd_closer_new(void);
void fd_closer_free(struct fd_closer *descriptors);

/* Whether one comes with the socket's next byte. */
bool fd_closer_is_next(int socket_fd);
/* As recv(), without waiting. Unless `fd` is NULL, it gets the first descriptor that came with the
 * bytes, or -1; the rest are closed. Fails with ETOOMANYREFS if the peer may send none for now. */
ssize_t fd_closer_receive(struct fd_closer *descriptors, const struct peer *peer, int socket_fd,
                          void *bytes, size_t size, int *fd);
/* `fd` may be -1. */
void fd_closer_close(struct fd_closer *descriptors, const struct peer *peer, int fd);

/* Closes a client's socket. The peer sees the end at once. */
void fd_closer_hang_up(struct fd_closer *descriptors, const struct peer *peer, int socket_fd);
/* False while so many sockets wait to be closed that no more should be accepted. */
bool fd_closer_can_accept(const struct fd_closer *descriptors);
