/* Descriptors that peers send. Closing one can wait for as long as its sender likes, as on a FUSE
 * mount, so any that is not plain memory is closed on another thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct descriptors *descriptors_new(void);
void descriptors_free(struct descriptors *descriptors);

/* Whether one comes with the socket's next byte. */
bool descriptors_is_next(int socket_fd);
/* As recv(), without waiting. *fd is the first descriptor that came with the bytes, or -1. */
ssize_t descriptors_receive(struct descriptors *descriptors, int socket_fd, void *bytes,
                            size_t size, int *fd);
/* `fd` may be -1. */
void descriptors_close(struct descriptors *descriptors, int fd);
