/* A kernel event is one decoded record from a ring. It is what the capture layer hands to the
 * layers above. Times count from boot. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "daemon/capture/bpf/capture.h"
#include "daemon/capture/user-state.h"

#define KERNEL_MAX_FRAMES 256

enum kernel_event_kind {
    KERNEL_EVENT_SAMPLE,
    KERNEL_EVENT_IDLE_TICK, /* without BPF: a sample of an idle task, which may be in a softirq */
    KERNEL_EVENT_FORK,      /* of a process or a thread */
    KERNEL_EVENT_EXEC,
    KERNEL_EVENT_RENAME,
    KERNEL_EVENT_EXIT, /* of a thread */
    KERNEL_EVENT_MAPPING,
    KERNEL_EVENT_TASK,
    KERNEL_EVENT_KERNEL_CODE,
    KERNEL_EVENT_RUNTIME_DATA, /* it comes before any sample whose runtime section refers to it */
    KERNEL_EVENT_LOSS,
    KERNEL_EVENT_SIDEBAND_GAP, /* sideband records may have been missed */
    /* A `sample` without weight: the stack of a waiting thread. It may replace an earlier one with
     * the same `stack_id`. */
    KERNEL_EVENT_WAIT_STACK,
    /* A `wait`, or a part of one. It is of the thread of `stack_id`, or if that is 0, of `tid`. */
    KERNEL_EVENT_WAIT,
    KERNEL_EVENT_WAIT_RELEASE, /* no more waits will have the `stack_id` */
};

/* The fields mean what they do in struct sample. */
struct captured_wait {
    int64_t since_ns;
    int64_t weight_ns;
    int64_t span_ns;
    uint32_t count;
    uint32_t flags;
};

struct captured_sample {
    int64_t weight_ns;
    const struct user_state *user; /* NULL if the sample has no user stack */
    const uint64_t *kernel_frames; /* leaf first; callers are return addresses less one */
    size_t kernel_frame_count;
    int64_t stolen_ns; /* time that the hypervisor took; not part of `weight_ns` */
};

/* An executable mapping. */
struct captured_mapping {
    const char *path;
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t device;
    uint64_t inode;
    uint64_t inode_generation;
    bool is_shared;
};

/* A command line or a title. It may hold secrets, so only a label is kept of it. */
struct captured_text {
    enum capture_kind kind; /* CAPTURE_FORK, CAPTURE_EXEC or CAPTURE_TITLE */
    const char *bytes;
    size_t size;
};

/* The event's pointers are valid only until the handler returns. */
struct kernel_event {
    enum kernel_event_kind kind;
    int64_t time_ns;
    uint32_t pid;
    uint32_t tid;
    const struct capture_task *task; /* with KERNEL_EVENT_TASK, and with samples taken by BPF */
    const uint32_t *nested_tids;     /* in place of `task`, with a wait that a sweep found */
    uint64_t stack_id;
    bool
        is_stack_unread; /* with KERNEL_EVENT_WAIT_STACK: the thread had one, but it is not known */
    union {
        struct captured_sample sample;
        struct captured_wait wait;
        struct captured_mapping mapping;
        struct captured_text text; /* with KERNEL_EVENT_TASK */
        const char *name;          /* after an exec or a rename */
        struct {
            uint32_t pid;
            uint32_t tid;
        } parent;
        struct {
            uint64_t address;
            uint32_t size;
            const char *name; /* NULL if the code was unloaded */
        } kernel_code;
        struct {
            struct runtime_section content;
            int64_t start_ns; /* of the process */
            uint32_t uid;
        } runtime_data;
        struct {
            uint32_t cause; /* a LossCause */
            uint64_t count;
        } loss;
    };
};

static inline void kernel_event_set_runtime_data(struct kernel_event *event,
                                                 const struct capture_runtime_data *header,
                                                 const void *bytes)
{
    event->kind = KERNEL_EVENT_RUNTIME_DATA;
    event->pid = header->pid;
    event->runtime_data.content = (struct runtime_section){header->runtime, header->bytes, bytes};
    event->runtime_data.start_ns = (int64_t)header->start_ns;
    event->runtime_data.uid = header->uid;
}

typedef void kernel_event_handler(void *context, const struct kernel_event *event);
