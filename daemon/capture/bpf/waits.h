/* The records that waits.bpf.c and sweep.bpf.c send to the daemon. A wait is a time that a thread
 * spends off the CPU. */
#pragma once

#include "daemon/capture/bpf/capture.h"

#define WAIT_THREADS_MAX 32768
#define WAIT_RING_BYTES (8 << 20)
#define WAIT_KERNEL_FRAMES_MAX 127

/* WAIT_END is a struct wait_end. Each other kind is a struct capture_record, whose `tick_ns` is
 * when the wait began and whose `weight_ns` is how long the wait has lasted so far. The user stack
 * is sent before the record, as CAPTURE_PART records. */
enum wait_kind {
    WAIT_OPEN = 16, /* its stack bytes are the kernel's frames. It has a `cause` */
    WAIT_UNREAD,    /* waits that are over, and whose stacks were not copied */
    WAIT_UNSTARTED, /* a new thread's wait until it first runs; the thread has no stack yet */
    WAIT_END,
};

struct wait_end {
    __u32 kind;
    __u32 tid;
    __u64 since_ns;
    __u64 until_ns;    /* equals `since_ns` to cancel a wait whose stack was read too late */
    __u64 carried_ns;  /* the time of earlier, similar waits that had no stack; added to this one */
    __u64 runnable_ns; /* for how long before its end the thread was woken, but got no CPU */
};
