#include "daemon/unwind/unwind.h"

#include "daemon/runtimes/go/stack-switch.h"
#include "daemon/unwind/expression.h"

#define WORD_BYTES sizeof(uint64_t)
/* Only an interrupted frame, a signal frame or Go's runtime may lead to another stack. Without a
 * limit, two forged ones could lead to each other. */
#define STACK_SWITCHES_MAX 8

static inline bool recover(const struct unwind_rule *rule, const struct recovery *recovery,
                           struct frame_state *state, uint64_t *value)
{
    if (recovery->method == PROFD__RECOVERY__METHOD__LOST)
        return false;
    if (recovery->operation_count) {
        if (!expression_evaluate(rule_operations(rule) + recovery->first_operation,
                                 recovery->operation_count, state, value))
            return false;
    } else {
        if (!frame_state_register(state, recovery->source, value))
            return false;
        *value += recovery->offset;
    }
    return recovery->method == PROFD__RECOVERY__METHOD__COMPUTED ||
           frame_state_read(state, *value, value);
}

/* An epilogue's CFI goes on naming the slot of a register that has been popped. The kernel's own
 * copy starts at the stack pointer and lacks that slot, but the register is right again. */
static bool recover_popped(const struct recovery *recovery, const struct frame_state *state,
                           uint64_t *value)
{
    uint64_t slot = state->values[REGISTER_CFA] + recovery->offset;
    return recovery->method == PROFD__RECOVERY__METHOD__STORED &&
           recovery->source == REGISTER_CFA &&
           REGISTERS_CALLEE_SAVED & REGISTER_BIT(recovery->target) &&
           state->values[REGISTER_SP] - slot - 1 < RED_ZONE_BYTES &&
           frame_state_register(state, recovery->target, value);
}

/* Turns `state` into the caller's. A register that cannot be had stops nothing until it is used. */
static bool step_by_rule(const struct unwind_rule *rule, bool is_exact, struct frame_state *state)
{
    uint64_t values[RULE_MAX_RECOVERIES];
    if (!recover(rule, &rule->recoveries[0], state, &values[0]))
        return false;
    state->values[REGISTER_CFA] = values[0];
    state->known |= REGISTER_BIT(REGISTER_CFA);

    /* Assembly may keep its CFA in a scratch register while it calls a leaf of its own, as
     * OpenSSL's AES-GCM does with rax. */
    register_mask kept = is_exact ? REGISTERS_ALL : REGISTERS_CALLEE_SAVED;
    register_mask known =
        (state->known & kept & ~REGISTER_BIT(REGISTER_IP)) | REGISTER_BIT(REGISTER_SP);
    size_t count = rule->recovery_count;
    for (size_t i = 1; i < count; i++) {
        const struct recovery *recovery = &rule->recoveries[i];
        values[i] = 0;
        if (recover(rule, recovery, state, &values[i]) ||
            recover_popped(recovery, state, &values[i]))
            known |= REGISTER_BIT(recovery->target);
        else
            known &= ~REGISTER_BIT(recovery->target);
    }

    state->values[REGISTER_SP] = values[0];
    for (size_t i = 1; i < count; i++)
        state->values[rule->recoveries[i].target] = values[i];
    state->known = known;
    return known & REGISTER_BIT(REGISTER_IP) && known & REGISTER_BIT(REGISTER_SP);
}

/* Nothing says where the frame keeps the other callee-saved registers, so they are lost. */
static bool step_by_frame_pointer(struct frame_state *state)
{
    uint64_t frame;
    if (!frame_state_register(state, REGISTER_FP, &frame) || frame % WORD_BYTES != 0 ||
        frame < state->values[REGISTER_SP])
        return false;
    state->values[REGISTER_SP] = frame + FRAME_CALLER_SP_OFFSET;
    state->known =
        REGISTER_BIT(REGISTER_FP) | REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_IP);
    return frame_state_read(state, frame + FRAME_SAVED_FP_OFFSET, &state->values[REGISTER_FP]) &&
           frame_state_read(state, frame + FRAME_RETURN_ADDRESS_OFFSET,
                            &state->values[REGISTER_IP]);
}

static bool is_root(const struct unwind_rule *rule, const struct frame_state *state)
{
    uint64_t result;
    if (rule->kind == PROFD__RULE__KIND__CLONE)
        return frame_state_register(state, REGISTER_CLONE_RESULT, &result) && result == 0;
    return rule->kind == PROFD__RULE__KIND__ROOT;
}

static bool step(const struct unwind_rule *rule, bool is_exact, struct frame_state *state)
{
    if (rule->kind == PROFD__RULE__KIND__FRAME_POINTER)
        return step_by_frame_pointer(state);
    return rule->recovery_count > 0 && step_by_rule(rule, is_exact, state);
}

enum unwind_result unwind(const struct user_state *state, code_finder *find, void *context,
                          struct unwound_frames *frames)
{
    struct frame_state frame = {.known = REGISTERS_ALL, .user = state};
    memcpy(frame.values, state->registers, sizeof state->registers);
    bool is_exact = true;
    unsigned switches = 0;
    struct go_walk go = go_walk_start(&state->runtime);

    for (frames->count = 0; frames->count < UNWIND_MAX_FRAMES;) {
        struct code code = find(context, frame.values[REGISTER_IP] - !is_exact);
        if (!code.location)
            break;
        frames->locations[frames->count++] = code.location;
        if (state->is_32_bit)
            break;
        if (!code.rule)
            return UNWIND_WAITING;

        const struct unwind_rule *rule =
            !is_exact && code.rule->after_call ? code.rule->after_call : code.rule;
        if (rule->is_trampoline && !is_exact) {
            struct location *trampoline = find(context, frame.values[REGISTER_IP]).location;
            frames->locations[frames->count - 1] = trampoline ? trampoline : code.location;
        }
        if (is_root(rule, &frame))
            return UNWIND_WHOLE;

        uint64_t callee_sp = frame.values[REGISTER_SP];
        enum go_switch_result place =
            rule->go_role ? go_switch(rule->go_role, is_exact, &go, &frame) : GO_SWITCH_IN_FRAME;
        if (place == GO_SWITCH_ROOT)
            return UNWIND_WHOLE;
        if (place == GO_SWITCH_FAILED ||
            (place == GO_SWITCH_IN_FRAME && !step(rule, is_exact, &frame)))
            break;
        bool is_signal = rule->kind == PROFD__RULE__KIND__SIGNAL;
        /* A signal frame takes room, so this one would be its own caller. */
        if (is_signal && frame.values[REGISTER_SP] == callee_sp)
            break;
        if (frame.values[REGISTER_SP] <= callee_sp &&
            (!(is_exact || is_signal || rule->go_role) || ++switches > STACK_SWITCHES_MAX))
            break;
        frame.values[REGISTER_IP] = strip_return_address(frame.values[REGISTER_IP]);
        is_exact = is_signal;
    }
    return UNWIND_INCOMPLETE;
}
