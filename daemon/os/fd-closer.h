/* Descriptors that peers send, and the sockets that they wait in. Closing one can take as long as
 * its sender likes, as on a FUSE mount, so each user's are closed on threads of that user's own. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "daemon/query/peer.h"

struct descriptors *descriptors_new(void);
void descriptors_free(struct descriptors *descriptors);

/* Whether one comes with the socket's next byte. */
bool descriptors_is_next(int socket_fd);
/* As recv(), without waiting. Unless `fd` is NULL, it gets the first descriptor that came with the
 * bytes, or -1; the rest are closed. Fails with ETOOMANYREFS if the peer may send none for now. */
ssize_t descriptors_receive(struct descriptors *descriptors, const struct peer *peer, int socket_fd,
                            void *bytes, size_t size, int *fd);
/* `fd` may be -1. */
void descriptors_close(struct descriptors *descriptors, const struct peer *peer, int fd);

/* Closes a client's socket. The peer sees the end at once. */
void descriptors_hang_up(struct descriptors *descriptors, const struct peer *peer, int socket_fd);
/* False while so many sockets wait to be closed that no more should be accepted. */
bool descriptors_can_accept(const struct descriptors *descriptors);
