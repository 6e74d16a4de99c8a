/*
 * Puts a sample's Python frames among its native ones. Each Python frame goes directly below its
 * *host*: the native frame of the eval loop that runs it. Hosts are found by address, so symbols do
 * not matter. This is a pure function, and is safe on any input.
 */
#pragma once

#include "daemon/capture/bpf/python/records.h"
#include "daemon/unwind/frame-state.h"
#include "daemon/unwind/frame.h"

struct python_stack_frame {
    struct location *location; /* NULL for a frame that is not shown */
    uint64_t anchor;           /* see struct python_frame */
};

/* The registers of an eval loop's frame. Those that are not known are 0. */
struct eval_registers {
    uint64_t values[REGISTER_COUNT];
};

struct python_stack {
    unsigned minor;
    enum python_status status;         /* PYTHON_TORN if there are no frames to go by */
    size_t count;                      /* at most PYTHON_FRAMES_MAX */
    struct python_stack_frame *frames; /* leaf first */
    /* Up to 3.10: the registers of the innermost eval loops, leaf first. */
    size_t eval_count;
    struct eval_registers *evals;
};

/* The hosts of a stack with this many frames are among this many of the innermost eval loops. One
 * more loop may be starting or ending, and have no frame. */
static inline size_t python_hosts_max(size_t frame_count)
{
    return frame_count + 1;
}

bool python_is_eval_frame(const struct frame *frame);

struct python_merger *python_merger_new(void);
void python_merger_free(struct python_merger *merger);

/* `list` has the native frames, and `is_whole` says whether they reach a root. Wherever Python
 * frames are missing, the result has a frame at the location `missing`. */
void python_merge(struct python_merger *merger, const struct python_stack *stack,
                  const struct user_state *user, bool is_whole, struct location *missing,
                  struct frame_list *list);
