/* Follows Go's runtime from one of a thread's stacks to another. */
#pragma once

#include "daemon/capture/bpf/runtime-sections.h"
#include "daemon/unwind/frame-state.h"
#include "proto/rules.pb-c.h"

/* What is known of the thread at the frame that the walk has reached. */
struct go_walk {
    struct go_section goroutine; /* all zeros when the thread has no goroutine */
    bool has_left_goroutine;
};

static inline struct go_walk go_walk_start(const struct runtime_section *section)
{
    struct go_walk walk = {0};
    if (section->kind == RUNTIME_SECTION_GO && section->size == sizeof walk.goroutine)
        memcpy(&walk.goroutine, section->bytes, sizeof walk.goroutine);
    return walk;
}

enum go_switch_result {
    GO_SWITCH_FAILED,
    GO_SWITCH_ROOT,
    GO_SWITCH_IN_FRAME,  /* the stack pointer is the one that the frame's rule expects */
    GO_SWITCH_IN_CALLER, /* the registers are already the caller's */
};

/* `is_exact` is false when the frame's address is a return address. */
enum go_switch_result go_switch(Profd__Rule__GoRole role, bool is_exact, struct go_walk *walk,
                                struct frame_state *frame);
