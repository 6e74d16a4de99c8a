/* Follows Go's runtime from one of a thread's stacks to another. */
#pragma once

#include "daemon/unwind/frame-state.h"
#include "proto/rules.pb-c.h"

/* What is known of the thread at the frame that the walk has reached. */
struct go_walk {
    struct capture_goroutine goroutine;
    bool has_left_goroutine;
};

enum go_switch_result {
    GO_SWITCH_FAILED,
    GO_SWITCH_ROOT,
    GO_SWITCH_IN_FRAME,  /* the stack pointer is the one that the frame's rule expects */
    GO_SWITCH_IN_CALLER, /* the registers are already the caller's */
};

/* `is_exact` is false when the frame's address is a return address. */
enum go_switch_result go_switch(Profd__Rule__GoRole role, bool is_exact, struct go_walk *walk,
                                struct frame_state *frame);
