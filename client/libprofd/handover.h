/*
 * The system calls that create a mark ring and send it to the daemon. None blocks, and all are
 * async-signal-safe. A failure sets errno and, if PROFD_DEBUG is set, prints the reason. The
 * functions' names start with "profd_" because the static library shares its symbol namespace with
 * the program.
 */
#pragma once

#include <stdbool.h>

#include "common/mark-ring.h"

/* Returns a socket that is connected to the daemon, or -1. */
int profd_handover_connect(void);

/* Creates an empty ring in a memfd, and maps it at `address`, or anywhere if that is NULL. The
 * caller closes *fd unless it is -1, even if the result is NULL. */
struct mark_ring *profd_handover_create(struct mark_ring *address, int *fd);
/* Replaces the ring's shared mapping with private memory. Returns the same address, or NULL if
 * `ring` is NULL or had to be unmapped. */
struct mark_ring *profd_handover_detach(struct mark_ring *ring);

/* Returns how far CLOCK_BOOTTIME in this time namespace is ahead of the machine's. */
int64_t profd_handover_clock_offset_ns(void);

bool profd_handover_send(int socket_fd, int ring_fd);

void profd_handover_log(const char *what, const char *why);
