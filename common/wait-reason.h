/* Why a thread is off the CPU. The BPF programs, the daemon and the client share this file. */
#pragma once

/* The values are those of WaitReason in chunk.proto. */
enum wait_reason {
    WAIT_OTHER,
    WAIT_DISK,
    WAIT_LOCK,
    WAIT_SLEEP,
    WAIT_POLL,
    WAIT_PIPE,
    WAIT_NETWORK,
    WAIT_CHILD,
    WAIT_PAGE,
    WAIT_CPU, /* runnable, but not running */
    WAIT_REASON_COUNT,
};
