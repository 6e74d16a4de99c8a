/* Unwinds generated code about which only its instructions and its stack tell. */
#include "daemon/runtimes/jit/jit-frame.h"

#define FRAME_MAX_BYTES 4096
/* The cursor's `callee_role` after a frame whose code could not be followed. That code may have
 * moved the stack pointer of its caller, as HotSpot's interpreter does. */
#define CALLEE_UNFOLLOWED UINT8_MAX

/*
 * If the frame pointer were a caller's, the frame's own return address would lie below it, or be in
 * a register. A copy of the frame's own address does not count: HotSpot's adapters leave one, and
 * even a recursion has another return address at its start.
 */
static bool shows_frame_pointer(const struct jit_frame *frame, uint64_t pointer)
{
    struct frame_state *registers = &frame->cursor->registers;
    const uint64_t *values = registers->values;
    for (unsigned number = 0; !frame->cursor->is_return_address && number < REGISTER_COUNT;
         number++)
        if (values[number] != values[REGISTER_IP] && jit_frame_is_code(frame, values[number]))
            return false;
    if (pointer - values[REGISTER_SP] > FRAME_MAX_BYTES)
        return false;
    uint64_t word;
    for (uint64_t slot = values[REGISTER_SP]; slot < pointer; slot += sizeof word)
        if (!frame_state_read(registers, slot, &word) ||
            (word != values[REGISTER_IP] && jit_frame_is_code(frame, word)))
            return false;
    return frame_state_read(registers, pointer + FRAME_RETURN_ADDRESS_OFFSET, &word) &&
           jit_frame_is_code(frame, word);
}

enum runtime_step other_jit_step(struct jit_frame *frame)
{
    struct unwind_cursor *cursor = frame->cursor;
    bool is_return = cursor->is_return_address;
    uint64_t pointer;
    bool has_pointer = frame_state_register(&cursor->registers, REGISTER_FP, &pointer);
    /* With frame pointers on, Erlang starts the stack of each of its processes with a null one. */
    if (jit_process_facts(frame->process)->is_erlang && is_return && has_pointer && !pointer)
        return RUNTIME_STEP_ROOT;

    struct site_key key = {
        .kind = is_return ? KIND(OTHER_RETURN) : KIND(OTHER_INTERRUPTED),
        .address = cursor->registers.values[REGISTER_IP],
        .code_bytes = frame->section && cursor->frame_count == 1 ? frame->section->code_bytes : 0,
    };
    const struct site *site = jit_frame_find(frame, key, 0);
    const struct unwind_rule *rule = site ? site->rule : NULL;
    struct frame_state caller = cursor->registers;
    if (cursor->callee_role == CALLEE_UNFOLLOWED)
        caller.known &= ~REGISTER_BIT(REGISTER_SP);
    if (rule && unwind_apply_rule(rule, !is_return, &caller)) {
        cursor->registers = caller;
        return RUNTIME_STEP_DONE;
    }
    if (frame->is_pending || !has_pointer || !shows_frame_pointer(frame, pointer))
        return RUNTIME_STEP_FAILED;
    cursor->role = CALLEE_UNFOLLOWED;
    return jit_frame_follow_pointer(frame);
}
