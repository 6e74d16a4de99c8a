/* The system calls that bring a ring to the daemon. None waits, and all are safe in a signal
 * handler. Each failure sets errno and, under PROFD_DEBUG, says why. The names are prefixed
 * because the static library shares its program's. */
#pragma once

#include <stdbool.h>

#include "common/mark-ring.h"

/* A connected socket, or -1. */
int profd_handover_connect(void);

/* Maps an empty ring, over `place` unless that is NULL. Sets *fd, also when it returns NULL. */
struct mark_ring *profd_handover_create(struct mark_ring *address, int *fd);
/* Puts private memory in the place of a ring, if any. Returns the place, or NULL if it is gone. */
struct mark_ring *profd_handover_detach(struct mark_ring *ring);

/* How far this time namespace's CLOCK_BOOTTIME is ahead of the machine's. */
int64_t profd_handover_clock_offset_ns(void);

bool profd_handover_send(int socket_fd, int ring_fd);

void profd_handover_log(const char *what, const char *why);
