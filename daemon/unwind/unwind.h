/*
 * The unwinder turns registers and stack bytes into frames. It is a pure function of those and of
 * the unwind rules. When a rule is missing it stops, and can later go on from the same place.
 */
#pragma once

#include "daemon/modules/rule.h"
#include "daemon/unwind/frame-state.h"
#include "daemon/unwind/frame.h"

/* How far the unwinding of one sample has got. All zeros is the start. It may be copied. */
struct unwind_cursor {
    struct frame_state registers; /* of the next frame */
    /* The next frame's address is a return address, rather than an interrupted instruction. */
    bool is_return_address;
    bool is_from_trusted_rule; /* a trusted rule read the next frame's address from the stack */
    uint32_t frame_count;
    uint32_t stack_switches;
    uint32_t table_switches;
    uint8_t callee_runtime; /* the `runtime` of the previous frame's rule */
    /* A runtime may set `role` in a step. It is the `callee_role` of the next step alone. */
    uint8_t role;
    uint8_t callee_role;
    uint64_t runtime_state[2]; /* whatever a runtime needs to remember between its steps */
    uint64_t prefetched_until; /* a runtime has asked about the stack's words below this address */
    /* After UNWIND_PENDING: the location whose rule is missing, or NULL if the unwinder waits for a
     * file to be identified or for a runtime. */
    struct location *awaited;
    struct frame_list *list; /* during a step, it ends with that step's frame */
};

/* What is known about the code at one address. */
struct code {
    struct location *location;      /* NULL if the address is in no executable mapping */
    const struct unwind_rule *rule; /* NULL while it is being fetched */
    bool is_module_pending;         /* the address is in a file that is not identified yet */
};

enum runtime_step {
    RUNTIME_STEP_FAILED,  /* the caller cannot be found */
    RUNTIME_STEP_ROOT,    /* the frame has no caller */
    RUNTIME_STEP_BY_RULE, /* the frame's rule applies, to registers that may have been adjusted */
    RUNTIME_STEP_DONE,    /* the registers are now the caller's */
    RUNTIME_STEP_PENDING, /* the registers are unchanged, and the step must be tried again later */
};

struct unwind_hooks {
    /* `address` is the interrupted instruction, or a return address minus one. */
    struct code (*find_code)(void *context, uint64_t address);
    /* Called for a frame whose rule belongs to a runtime, before that rule is applied. */
    enum runtime_step (*step_runtime)(void *context, const struct unwind_rule *rule,
                                      struct unwind_cursor *cursor);
    void *context;
    /* Optional. Called for a frame of generated code, which has no rule. */
    enum runtime_step (*step_generated)(void *context, struct unwind_cursor *cursor);
};

/* Whatever the result, the frames that were appended are correct. */
enum unwind_result {
    UNWIND_WHOLE,      /* the last frame is a true root */
    UNWIND_INCOMPLETE, /* there are more frames, which cannot be found */
    UNWIND_PENDING,    /* call again with the same cursor, once the rule or module has arrived */
};

/* Appends native frames to `list`, from where `cursor` stands. */
enum unwind_result unwind(const struct user_state *state, const struct unwind_hooks *hooks,
                          struct unwind_cursor *cursor, struct frame_list *list);

/* The rest is for a runtime's step. */

/* Turns `registers` into the caller's. `is_exact` says that the frame was interrupted. */
bool unwind_apply_rule(const struct unwind_rule *rule, bool is_exact,
                       struct frame_state *registers);

/* Gives the step's frame another location. */
void unwind_rename_frame(struct unwind_cursor *cursor, struct location *location);
/* Adds an interpreted frame as the caller of the step's frame. A step may add only one. */
void unwind_add_frame(struct unwind_cursor *cursor, struct location *location);
/* Removes the step's frame, which has turned out not to be one. The step must then fail. */
void unwind_drop_frame(struct unwind_cursor *cursor);
