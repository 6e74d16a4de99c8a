/* The stream socket between the daemon and a worker: messages, each with at most one descriptor. */
#pragma once

#include "common/stream/framing.h"

#define WORKER_ROLE_RULES "rules"
#define WORKER_ROLE_NAMES "names"
#define WORKER_ROLE_LINES "lines"
#define WORKER_MESSAGE_MAX_BYTES (16u << 20)

/* Borrows `fd`, which may be -1. False unless all of the message went. */
bool channel_send(int socket_fd, const ProtobufCMessage *message, int fd);

/* Feeds `framing` from one read, and returns as read() does. A descriptor that came replaces *fd;
 * with a NULL `fd`, the kernel drops it. */
ssize_t channel_receive(int socket_fd, struct framing *framing, int *fd);
