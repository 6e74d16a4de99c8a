/* Turns the records of bpf/waits.bpf.c into kernel events. */
#pragma once

#include <glib.h>

#include "daemon/capture/kernel-event.h"

/* Borrows `fd`. */
struct wait_ring *wait_ring_new(int fd, GError **error);
void wait_ring_free(struct wait_ring *ring);

/* Copies the records that have been written so far into a queue. */
void wait_ring_refresh(struct wait_ring *ring);
/* Calls `handler` for the queued records up to `until_ns`. */
void wait_ring_read(struct wait_ring *ring, int64_t until_ns, kernel_event_handler *handler,
                    void *context);
