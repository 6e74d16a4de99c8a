/* Reads the ring to which waits.bpf.c or sweep.bpf.c sends its records. */
#pragma once

#include <glib.h>

#include "daemon/capture/bpf/waits.h"
#include "daemon/capture/kernel-event.h"

struct wait_ring_reader {
    /* `stack` is a KERNEL_EVENT_WAIT_STACK that lacks only its `stack_id`. */
    void (*on_stack)(void *context, const struct capture_record *record,
                     struct kernel_event *stack);
    void (*on_end)(void *context, const struct wait_end *end); /* only from waits.bpf.c */
    kernel_event_handler *on_runtime_data;
    void *context;
};

/* Borrows `fd`. */
struct wait_ring *wait_ring_new(int fd, struct wait_ring_reader reader, GError **error);
void wait_ring_free(struct wait_ring *ring);

/* Copies the records that have been written so far into a queue. */
void wait_ring_refresh(struct wait_ring *ring);
/* Hands the queued records up to `until_ns` to the reader. */
void wait_ring_read(struct wait_ring *ring, int64_t until_ns);
