/* What each function saves, and where, is in asm_amd64.s of Go's runtime package. */
#include "daemon/runtimes/go/stack-switch.h"

/* Where asmcgocall keeps a depth and then the goroutine, and how much room it makes for them. */
struct c_call_frame {
    uint64_t saved;
    uint64_t bytes;
};

static const struct c_call_frame narrow = {0, 16};
static const struct c_call_frame wide = {40, 64};

#define C_CALL_ALIGNMENT 16

static bool is_on_goroutine(const struct go_walk *walk, uint64_t address)
{
    return address >= walk->goroutine.bottom && address < walk->goroutine.top;
}

static enum go_switch_result move_to(struct frame_state *frame, uint64_t pointer)
{
    frame->values[REGISTER_SP] = pointer;
    return GO_SWITCH_IN_FRAME;
}

/* It saves a depth, since a callback may move the goroutine's stack. If it was on the system stack
 * already, it saves no goroutine and the pointer itself. */
static enum go_switch_result leave_c_call(const struct go_walk *walk, struct c_call_frame layout,
                                          struct frame_state *frame)
{
    uint64_t pointer = frame->values[REGISTER_SP];
    uint64_t goroutine;
    uint64_t depth;
    if (!frame_state_read(frame, pointer + layout.saved + 8, &goroutine) ||
        !frame_state_read(frame, pointer + layout.saved, &depth))
        return GO_SWITCH_FAILED;
    if (!goroutine)
        return depth - pointer - layout.bytes < C_CALL_ALIGNMENT ? move_to(frame, depth)
                                                                 : GO_SWITCH_FAILED;
    pointer = walk->goroutine.top - depth;
    return is_on_goroutine(walk, pointer) ? move_to(frame, pointer) : GO_SWITCH_FAILED;
}

/* Each callback keeps the system stack's pointer of the one before it. */
static enum go_switch_result leave_callback(struct go_walk *walk, struct frame_state *frame)
{
    uint64_t pointer = walk->goroutine.system_sp;
    uint64_t earlier;
    if (!frame_state_read(frame, pointer, &earlier))
        return GO_SWITCH_FAILED;
    walk->goroutine.system_sp = earlier;
    return move_to(frame, pointer);
}

static enum go_switch_result resume_goroutine(const struct go_walk *walk, struct frame_state *frame)
{
    frame->values[REGISTER_SP] = walk->goroutine.saved_sp;
    frame->values[REGISTER_IP] = walk->goroutine.saved_ip;
    frame->known = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_IP);
    return GO_SWITCH_IN_CALLER;
}

enum go_switch_result go_switch(Profd__Rule__GoRole role, bool is_exact, struct go_walk *walk,
                                struct frame_state *frame)
{
    bool has_switched = !is_on_goroutine(walk, frame->values[REGISTER_SP]);
    bool can_resume = !is_exact && is_on_goroutine(walk, walk->goroutine.saved_sp);
    switch (role) {
    case PROFD__RULE__GO_ROLE__SYSTEM_STACK:
        if (!has_switched)
            return GO_SWITCH_IN_FRAME;
        return can_resume ? move_to(frame, walk->goroutine.saved_sp) : GO_SWITCH_FAILED;
    case PROFD__RULE__GO_ROLE__C_CALL:
    case PROFD__RULE__GO_ROLE__WIDE_C_CALL:
        if (!has_switched)
            return GO_SWITCH_IN_FRAME;
        if (is_exact)
            return GO_SWITCH_FAILED;
        return leave_c_call(walk, role == PROFD__RULE__GO_ROLE__C_CALL ? narrow : wide, frame);
    case PROFD__RULE__GO_ROLE__CALLBACK:
        if (!has_switched)
            return leave_callback(walk, frame);
        return walk->goroutine.top ? GO_SWITCH_IN_FRAME : GO_SWITCH_FAILED;
    case PROFD__RULE__GO_ROLE__SCHEDULER:
        walk->has_left_goroutine = true;
        return GO_SWITCH_IN_FRAME;
    case PROFD__RULE__GO_ROLE__STACK_GROWTH:
        if (!has_switched)
            return GO_SWITCH_IN_FRAME;
        if (walk->has_left_goroutine)
            return GO_SWITCH_ROOT;
        return can_resume ? resume_goroutine(walk, frame) : GO_SWITCH_FAILED;
    case PROFD__RULE__GO_ROLE__YIELD:
        if (!has_switched)
            return GO_SWITCH_IN_FRAME;
        return is_exact ? GO_SWITCH_FAILED : GO_SWITCH_ROOT;
    default:
        return GO_SWITCH_IN_FRAME;
    }
}
