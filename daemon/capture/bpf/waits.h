/* What the programs that watch waits share with the daemon, beyond capture.h. */
#pragma once

#include "daemon/capture/bpf/capture.h"

#define WAIT_THREADS_MAX 32768
#define WAIT_RING_BYTES (8 << 20)
#define WAIT_KERNEL_FRAMES_MAX 127

/*
 * All but the last are a capture_record, whose `tick_ns` is when the wait began and whose
 * `weight_ns` is how long it has lasted. A user stack comes first, as CAPTURE_PARTs.
 */
enum wait_kind {
    WAIT_OPEN = 16, /* its bytes are the kernel's frames; a WAIT_END will follow */
    WAIT_UNREAD,    /* waiting that is over, and whose stack nobody read */
    WAIT_UNSTARTED, /* a new thread's wait for its first turn, when it has no stack yet */
    WAIT_END,
};

struct wait_end {
    __u32 kind;
    __u32 tid;
    __u64 since_ns;
    __u64 until_ns;   /* `since_ns`, to take back a stack that was read too late */
    __u64 carried_ns; /* of earlier waits of about this length, which it stands for too */
};
