/* Turns the ring of the programs that watch waits into kernel events. */
#pragma once

#include <glib.h>

#include "daemon/capture/kernel-event.h"

/* Borrows `fd`. */
struct wait_ring *wait_ring_new(int fd, GError **error);
void wait_ring_free(struct wait_ring *ring);

/* Takes in what has been written so far. */
void wait_ring_refresh(struct wait_ring *ring);
/* Hands over what has been taken in, up to `until_ns`. */
void wait_ring_read(struct wait_ring *ring, int64_t until_ns, kernel_event_handler *handler,
                    void *context);
