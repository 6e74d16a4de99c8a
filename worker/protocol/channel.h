/*
 * The stream socket between a worker and the program that started it. It carries the messages of
 * proto/worker.proto, each with at most one descriptor.
 */
#pragma once

#include "common/stream/framing.h"

#define WORKER_MESSAGE_MAX_BYTES (16u << 20)

/* Sends `message`, with the descriptor `fd` unless that is -1. Does not close `fd`. Returns false
 * unless the whole message was sent. */
bool channel_send(int socket_fd, const ProtobufCMessage *message, int fd);

/* Reads once into `framing`, and returns what read() would. If a descriptor arrives, it replaces
 * *fd. With a NULL `fd`, the kernel drops the descriptor. */
ssize_t channel_receive(int socket_fd, struct framing *framing, int *fd);

/* Blocks until a whole message has arrived. The message is valid until the next call. Returns NULL
 * if the socket is closed or the message is malformed. */
const void *channel_await(int socket_fd, struct framing *framing, int *fd);
