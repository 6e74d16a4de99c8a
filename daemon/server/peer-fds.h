/*
 * Receives and closes the file descriptors that peers send, and closes peers' sockets, which can
 * hold unread descriptors. A peer can make such a close take as long as it likes, for example with
 * a file on a FUSE mount. So the closes run in the blocking pool, in one queue for each user.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "daemon/os/blocking-pool.h"
#include "daemon/query/peer.h"

/* True if a descriptor comes with the socket's next byte. */
bool peer_fds_is_next(int socket_fd);
/* Works like a non-blocking recv(). Unless `fd` is NULL, it gets the first descriptor that came
 * with the bytes, or -1. Other descriptors are closed. Fails with ETOOMANYREFS if a descriptor
 * comes while too many are waiting to be closed. */
ssize_t peer_fds_receive(struct blocking_pool *pool, const struct peer *peer, int socket_fd,
                         void *bytes, size_t size, int *fd);
/* Closes a received descriptor. `fd` may be -1. */
void peer_fds_close(struct blocking_pool *pool, const struct peer *peer, int fd);

/* Closes a peer's socket. The peer sees the end of the stream at once. */
void peer_fds_hang_up(struct blocking_pool *pool, const struct peer *peer, int socket_fd);
/* False while so many sockets are waiting to be closed that no more should be accepted. */
bool peer_fds_can_accept(struct blocking_pool *pool);
