/* What the kernel tells us, one record at a time. Times count from boot. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "daemon/capture/bpf/capture.h"
#include "daemon/capture/user-state.h"

#define KERNEL_MAX_FRAMES 256

enum observation_kind {
    OBSERVED_SAMPLE,
    OBSERVED_IDLE_TICK, /* without BPF: a sample of an idle task, which may be in a softirq */
    OBSERVED_FORK,      /* of a process or a thread */
    OBSERVED_EXEC,
    OBSERVED_RENAME,
    OBSERVED_EXIT, /* of a thread */
    OBSERVED_MAPPING,
    OBSERVED_TASK,
    OBSERVED_KERNEL_CODE,
    OBSERVED_LOSS,
    OBSERVED_BLIND_SPELL, /* sideband records may have been missed */
    /* These three have a `sample`, whose weight is how long the thread has waited by now. */
    OBSERVED_WAIT,        /* it goes on until its OBSERVED_WAIT_END */
    OBSERVED_UNREAD_WAIT, /* it is over, and its stack was never read */
    OBSERVED_FIRST_WAIT,  /* it is over: a new thread has got its first turn */
    OBSERVED_WAIT_END,
    OBSERVED_WAIT_LOSS,
};

struct observed_sample {
    int64_t weight_ns;
    const struct user_state *user; /* NULL when it has no user stack */
    const uint64_t *kernel_frames; /* leaf first; callers are return addresses less one */
    size_t kernel_frame_count;
    int64_t stolen_ns; /* by the hypervisor, and so not in `weight_ns` */
};

/* An executable mapping. */
struct observed_mapping {
    const char *path;
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t device;
    uint64_t inode;
    uint64_t inode_generation;
    bool is_shared;
};

/* Its pointers are valid only while it is being handled. */
struct observation {
    enum observation_kind kind;
    int64_t time_ns;
    uint32_t pid;
    uint32_t tid;
    const struct capture_task *task; /* with OBSERVED_TASK, and with samples taken by BPF */
    union {
        struct observed_sample sample;
        struct observed_mapping mapping;
        const char *name; /* after an exec or a rename */
        struct {
            uint32_t pid;
            uint32_t tid;
        } parent;
        struct {
            uint64_t address;
            uint32_t size;
            const char *name; /* NULL when it has gone */
        } kernel_code;
        struct {
            uint32_t cause; /* a LossCause */
            uint64_t count;
        } loss;
        struct {
            int64_t since_ns;
            int64_t carried_ns; /* of other waits, which it stands for too */
        } wait_end;
    };
};

typedef void observation_handler(void *context, const struct observation *observation);
