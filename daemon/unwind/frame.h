/* The frames of one sample, between the unwinder and the dictionary. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "daemon/capture/kernel-event.h"

#define UNWIND_MAX_FRAMES 16384
#define SPLICED_MAX_FRAMES 12500
/* The unwinder's last step may add two frames. */
#define FRAME_LIST_CAPACITY (UNWIND_MAX_FRAMES + 1 + KERNEL_MAX_FRAMES + SPLICED_MAX_FRAMES)

struct location;

enum frame_kind {
    FRAME_NATIVE, /* machine code on a user stack, whether compiled ahead or generated */
    FRAME_KERNEL,
    FRAME_INTERPRETED, /* a runtime has spliced it in; it is not on the machine's stack */
};

struct frame {
    struct location *location;
    /* A native frame occupies the stack from `sp` up to `cfa`, its caller's stack pointer. A
     * runtime uses these to place its own frames. `cfa` is 0 if the caller was not found. */
    uint64_t sp;
    uint64_t cfa;
    enum frame_kind kind;
};

/* Leaf first, so kernel frames come before user frames. */
struct frame_list {
    size_t count;
    struct frame frames[FRAME_LIST_CAPACITY];
};
