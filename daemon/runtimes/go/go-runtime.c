/* The stack layouts in this file come from the assembly source of Go's runtime package. */
#include "daemon/runtimes/go/go-runtime.h"

#include "daemon/capture/bpf/runtime-sections.h"

/* The frame that Go's asmcgocall makes on the system stack, which is `bytes` long. At offset
 * `saved` it holds the depth of the goroutine's stack, and then a pointer to the goroutine. */
struct c_call_frame {
    uint64_t saved;
    uint64_t bytes;
};

static const struct c_call_frame narrow = {0, 16};
static const struct c_call_frame wide = {40, 64};

#define C_CALL_ALIGNMENT 16

/* What is known about the thread at the frame that the unwinder has reached. */
struct go_walk {
    struct go_section goroutine; /* all zeros when the thread has no goroutine */
    /* The unwinder has passed Go's scheduler, so the remaining frames ran for another goroutine. */
    bool has_left_goroutine;
};

/* Indexes into the cursor's `runtime_state`, which holds a struct go_walk's changes between two
 * calls of step(). */
enum {
    STATE_SYSTEM_SP_CHANGE, /* added to the captured `system_sp` */
    STATE_HAS_LEFT_GOROUTINE,
};

static bool is_on_goroutine(const struct go_walk *walk, uint64_t address)
{
    return address >= walk->goroutine.bottom && address < walk->goroutine.top;
}

static enum runtime_step move_to(struct frame_state *frame, uint64_t pointer)
{
    frame->values[REGISTER_SP] = pointer;
    return RUNTIME_STEP_BY_RULE;
}

/* Finds the stack pointer from before asmcgocall switched stacks. asmcgocall saves it as a distance
 * from the top of the goroutine's stack, because a callback may move that stack. If it was called
 * on the system stack, it saves a null goroutine and the stack pointer itself. */
static enum runtime_step leave_c_call(const struct go_walk *walk, struct c_call_frame layout,
                                      struct frame_state *frame)
{
    uint64_t pointer = frame->values[REGISTER_SP];
    uint64_t goroutine;
    uint64_t depth;
    if (!frame_state_read(frame, pointer + layout.saved + 8, &goroutine) ||
        !frame_state_read(frame, pointer + layout.saved, &depth))
        return RUNTIME_STEP_FAILED;
    if (!goroutine)
        return depth - pointer - layout.bytes < C_CALL_ALIGNMENT ? move_to(frame, depth)
                                                                 : RUNTIME_STEP_FAILED;
    pointer = walk->goroutine.top - depth;
    return is_on_goroutine(walk, pointer) ? move_to(frame, pointer) : RUNTIME_STEP_FAILED;
}

/* Moves from a callback from C back to the system stack. Callbacks can nest, so each has saved the
 * previous `system_sp` there. */
static enum runtime_step leave_callback(struct go_walk *walk, struct frame_state *frame)
{
    uint64_t pointer = walk->goroutine.system_sp;
    uint64_t earlier;
    if (!frame_state_read(frame, pointer, &earlier))
        return RUNTIME_STEP_FAILED;
    walk->goroutine.system_sp = earlier;
    return move_to(frame, pointer);
}

static enum runtime_step resume_goroutine(const struct go_walk *walk, struct frame_state *frame)
{
    frame->values[REGISTER_SP] = walk->goroutine.saved_sp;
    frame->values[REGISTER_IP] = walk->goroutine.saved_ip;
    frame->known = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_IP);
    return RUNTIME_STEP_DONE;
}

static enum runtime_step switch_stack(unsigned role, bool is_exact, struct go_walk *walk,
                                      struct frame_state *frame)
{
    bool has_switched = !is_on_goroutine(walk, frame->values[REGISTER_SP]);
    bool can_resume = !is_exact && is_on_goroutine(walk, walk->goroutine.saved_sp);
    switch (role) {
    case PROFD__RULE__GO_ROLE__SYSTEM_STACK:
        if (!has_switched)
            return RUNTIME_STEP_BY_RULE;
        return can_resume ? move_to(frame, walk->goroutine.saved_sp) : RUNTIME_STEP_FAILED;
    case PROFD__RULE__GO_ROLE__C_CALL:
    case PROFD__RULE__GO_ROLE__WIDE_C_CALL:
        if (!has_switched)
            return RUNTIME_STEP_BY_RULE;
        if (is_exact)
            return RUNTIME_STEP_FAILED;
        return leave_c_call(walk, role == PROFD__RULE__GO_ROLE__C_CALL ? narrow : wide, frame);
    case PROFD__RULE__GO_ROLE__CALLBACK:
        if (!has_switched)
            return leave_callback(walk, frame);
        return walk->goroutine.top ? RUNTIME_STEP_BY_RULE : RUNTIME_STEP_FAILED;
    case PROFD__RULE__GO_ROLE__SCHEDULER:
        walk->has_left_goroutine = true;
        return RUNTIME_STEP_BY_RULE;
    case PROFD__RULE__GO_ROLE__STACK_GROWTH:
        if (!has_switched)
            return RUNTIME_STEP_BY_RULE;
        if (walk->has_left_goroutine)
            return RUNTIME_STEP_ROOT;
        return can_resume ? resume_goroutine(walk, frame) : RUNTIME_STEP_FAILED;
    case PROFD__RULE__GO_ROLE__YIELD:
        if (!has_switched)
            return RUNTIME_STEP_BY_RULE;
        return is_exact ? RUNTIME_STEP_FAILED : RUNTIME_STEP_ROOT;
    default:
        return RUNTIME_STEP_BY_RULE;
    }
}

static enum runtime_step step(void *, const struct unwind_rule *rule,
                              const struct unwinding_sample *, struct unwind_cursor *cursor)
{
    uint64_t *state = cursor->runtime_state;
    const struct runtime_section *section = &cursor->registers.user->runtime;
    struct go_walk walk = {.has_left_goroutine = state[STATE_HAS_LEFT_GOROUTINE]};
    if (section->kind == RUNTIME_GO && section->size == sizeof walk.goroutine)
        memcpy(&walk.goroutine, section->bytes, sizeof walk.goroutine);
    uint64_t captured_sp = walk.goroutine.system_sp;
    walk.goroutine.system_sp += state[STATE_SYSTEM_SP_CHANGE];
    enum runtime_step result =
        switch_stack(rule->runtime_role, !cursor->is_return_address, &walk, &cursor->registers);
    state[STATE_SYSTEM_SP_CHANGE] = walk.goroutine.system_sp - captured_sp;
    state[STATE_HAS_LEFT_GOROUTINE] = walk.has_left_goroutine;
    return result;
}

const struct runtime go_runtime = {.id = RUNTIME_GO, .step = step};
