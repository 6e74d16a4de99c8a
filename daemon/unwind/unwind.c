#include "daemon/unwind/unwind.h"

#include "daemon/modules/rule-table.h"
#include "daemon/unwind/expression.h"

#define WORD_BYTES sizeof(uint64_t)
/* An interrupted frame, a signal frame or a runtime's frame may have its caller on another stack.
 * Without this limit, two forged frames could lead to each other for ever. */
#define STACK_SWITCHES_MAX 8
/* Unwind tables may lead to another stack too. Each such step is checked against all earlier
 * frames. */
#define TABLE_SWITCHES_MAX CAPTURE_RANGES_MAX
/* On a fiber's stack, whose top is unknown, this much above a frame is searched for callers. */
#define FIBER_TOP_BYTES 1024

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

/* In an epilogue, the CFI still points to the stack slot of a register that has been popped.
 * Without BPF the stack copy starts at the stack pointer and lacks that slot, but the register
 * itself holds the right value again. */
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

/* Turns `state` into the caller's registers. A register that cannot be recovered is only an error
 * when a later rule needs it. */
static bool step_by_rule(const struct unwind_rule *rule, bool is_exact, struct frame_state *state)
{
    uint64_t values[RULE_MAX_RECOVERIES];
    if (!recover(rule, &rule->recoveries[0], state, &values[0]))
        return false;
    state->values[REGISTER_CFA] = values[0];
    state->known |= REGISTER_BIT(REGISTER_CFA);

    /* The caller of an interrupted frame (`is_exact`) inherits all registers, not just the
     * callee-saved ones. Hand-written assembly, such as OpenSSL's AES-GCM, may keep its CFA in a
     * scratch register while it calls a leaf function. */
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

/* Nothing says where the frame saved the other callee-saved registers, so they become unknown. */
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

bool unwind_apply_rule(const struct unwind_rule *rule, bool is_exact, struct frame_state *state)
{
    if (rule->kind == PROFD__RULE__KIND__FRAME_POINTER)
        return step_by_frame_pointer(state);
    return rule->recovery_count > 0 && step_by_rule(rule, is_exact, state);
}

/* Points the cursor at `state`. A pending sample's stack bytes are copied, so the pointers that the
 * cursor has from an earlier call may be stale. */
static void attach_cursor(struct unwind_cursor *cursor, const struct user_state *state)
{
    struct frame_state *registers = &cursor->registers;
    if (!cursor->frame_count) {
        memcpy(registers->values, state->registers, sizeof state->registers);
        registers->known = REGISTERS_ALL;
    }
    registers->user = state;
    registers->run = (struct stack_run){0};
    cursor->awaited = NULL;
}

/* A function that switches stacks cannot find its caller by its own stack pointer alone. */
static bool may_leave_stack(const struct unwind_rule *rule)
{
    const struct recovery *cfa = &rule->recoveries[0];
    if (!rule->is_trusted || !rule->recovery_count)
        return false;
    for (size_t i = 1; i < rule->recovery_count; i++)
        if (rule->recoveries[i].target == REGISTER_SP)
            return true;
    return cfa->operation_count || cfa->source != REGISTER_SP;
}

/* Whether the unwinder has been at this stack pointer before. */
static bool has_passed(const struct frame_list *list, uint64_t pointer)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->frames[i].sp == pointer)
            return true;
    return false;
}

/* The byte before a function has no rule, or that of a return. Code that makes a call has more than
 * its return address on the stack. */
static bool may_be_caller(const struct unwind_rule *rule)
{
    if (rule == unwind_rule_absent() || rule == unwind_rule_unreadable())
        return true;
    if (!rule->recovery_count)
        return rule->kind != PROFD__RULE__KIND__STOP;
    const struct recovery *cfa = &rule->recoveries[0];
    return cfa->operation_count || cfa->source != REGISTER_SP || cfa->offset != WORD_BYTES;
}

/* A function that has a frame at the jump's target has jumped within itself, so it is a thunk's
 * caller: then this sets *is_at_target. Otherwise the caller is that of the target. */
static enum runtime_step step_through_jump(const struct unwind_rule *rule,
                                           const struct unwind_hooks *hooks,
                                           struct unwind_cursor *cursor, bool *is_at_target)
{
    struct frame_state there = cursor->registers;
    if (!step_by_rule(rule, true, &there))
        return RUNTIME_STEP_FAILED;
    struct code target = hooks->find_code(hooks->context, there.values[REGISTER_IP]);
    if (target.is_module_pending || (target.location && !target.rule)) {
        cursor->awaited = target.location;
        return RUNTIME_STEP_PENDING;
    }
    if (!target.location || (target.rule->kind != PROFD__RULE__KIND__CALL &&
                             target.rule->kind != PROFD__RULE__KIND__FRAME_POINTER))
        return RUNTIME_STEP_FAILED;
    cursor->registers = there;
    *is_at_target = rule->kind == PROFD__RULE__KIND__THUNK && may_be_caller(target.rule);
    return *is_at_target || unwind_apply_rule(target.rule, true, &cursor->registers)
               ? RUNTIME_STEP_DONE
               : RUNTIME_STEP_FAILED;
}

/* Moves the cursor to the caller. Returns false if that fails, and sets *result to the reason. */
static bool step_to_caller(const struct unwind_rule *rule, const struct unwind_hooks *hooks,
                           struct unwind_cursor *cursor, enum unwind_result *result)
{
    struct frame_state *registers = &cursor->registers;
    bool is_exact = !cursor->is_return_address;
    uint64_t callee_sp = registers->values[REGISTER_SP];
    enum runtime_step action = RUNTIME_STEP_BY_RULE;
    bool is_at_target = false;
    if (is_root(rule, registers))
        action = RUNTIME_STEP_ROOT;
    else if (rule->kind == PROFD__RULE__KIND__JUMP || rule->kind == PROFD__RULE__KIND__THUNK)
        action = step_through_jump(rule, hooks, cursor, &is_at_target);
    else if (rule->runtime)
        action = hooks->step_runtime(hooks->context, rule, cursor);
    else if (rule == unwind_rule_absent() && hooks->step_generated)
        action = hooks->step_generated(hooks->context, cursor);
    if (action == RUNTIME_STEP_PENDING) {
        *result = UNWIND_PENDING;
        return false;
    }
    cursor->callee_runtime = rule->runtime;
    cursor->callee_role = cursor->role;
    cursor->role = 0;
    *result = action == RUNTIME_STEP_ROOT ? UNWIND_WHOLE : UNWIND_INCOMPLETE;
    if (action == RUNTIME_STEP_BY_RULE ? !unwind_apply_rule(rule, is_exact, registers)
                                       : action != RUNTIME_STEP_DONE)
        return false;

    bool is_signal = rule->kind == PROFD__RULE__KIND__SIGNAL;
    cursor->is_return_address = !is_signal && !is_at_target;
    cursor->is_from_trusted_rule = action == RUNTIME_STEP_BY_RULE && rule->is_trusted && !is_signal;
    registers->values[REGISTER_IP] = strip_return_address(registers->values[REGISTER_IP]);
    uint64_t caller_sp = registers->values[REGISTER_SP];
    if (caller_sp > callee_sp)
        return true;
    /* The stack pointer did not rise, which is valid only for a switch of stacks. A signal frame
     * must at least change the stack pointer, or it would be its own caller. */
    if (!is_signal && !rule->runtime && may_leave_stack(rule))
        return ++cursor->table_switches <= TABLE_SWITCHES_MAX &&
               !has_passed(cursor->list, caller_sp);
    bool may_switch = is_signal ? caller_sp != callee_sp : is_exact || rule->runtime;
    return may_switch && ++cursor->stack_switches <= STACK_SWITCHES_MAX;
}

/* Returns the rule for a frame whose address is a return address. */
static const struct unwind_rule *rule_after_call(const struct unwind_rule *rule)
{
    return rule->after_call ?: rule;
}

/* A return address of zero ends a stack, unless there are callers above it: then it was
 * overwritten, or the rule is wrong. Another fiber's stack may lie above a fiber's, so there the
 * search is short. */
static enum unwind_result judge_zero_address(const struct unwind_hooks *hooks,
                                             struct unwind_cursor *cursor)
{
    const struct user_state *user = cursor->registers.user;
    uint64_t start = cursor->registers.values[REGISTER_SP];
    uint64_t reach = user->is_off_own_stack ? FIBER_TOP_BYTES : CAPTURE_STACK_MAX_BYTES;
    for (const struct stack_run *run = user->runs; run < user->runs + user->run_count; run++) {
        uint64_t word;
        size_t at = start > run->address ? start - run->address : 0;
        for (; at < run->size && run->size - at >= sizeof word && run->address + at - start < reach;
             at += sizeof word) {
            memcpy(&word, run->bytes + at, sizeof word);
            struct code code = hooks->find_code(hooks->context, word - 1);
            if (code.is_module_pending || (code.location && !code.rule)) {
                cursor->awaited = code.location;
                return UNWIND_PENDING;
            }
            if (code.location && may_be_caller(rule_after_call(code.rule)))
                return UNWIND_INCOMPLETE;
        }
    }
    return UNWIND_WHOLE;
}

static struct frame *add_frame(struct unwind_cursor *cursor, struct location *location,
                               struct frame_list *list)
{
    struct frame *frame = &list->frames[list->count++];
    *frame = (struct frame){location, cursor->registers.values[REGISTER_SP], 0, FRAME_NATIVE};
    cursor->frame_count++;
    return frame;
}

void unwind_rename_frame(struct unwind_cursor *cursor, struct location *location)
{
    cursor->list->frames[cursor->list->count - 1].location = location;
}

void unwind_add_frame(struct unwind_cursor *cursor, struct location *location)
{
    add_frame(cursor, location, cursor->list)->kind = FRAME_INTERPRETED;
}

void unwind_drop_frame(struct unwind_cursor *cursor)
{
    cursor->list->count--;
    cursor->frame_count--;
}

enum unwind_result unwind(const struct user_state *state, const struct unwind_hooks *hooks,
                          struct unwind_cursor *cursor, struct frame_list *list)
{
    attach_cursor(cursor, state);
    cursor->list = list;
    const uint64_t *values = cursor->registers.values;
    enum unwind_result result = UNWIND_INCOMPLETE;
    while (cursor->frame_count < UNWIND_MAX_FRAMES) {
        bool is_return = cursor->is_return_address;
        if (!values[REGISTER_IP] && cursor->is_from_trusted_rule)
            return judge_zero_address(hooks, cursor);
        struct code code = hooks->find_code(hooks->context, values[REGISTER_IP] - is_return);
        if (!code.location)
            return code.is_module_pending ? UNWIND_PENDING : UNWIND_INCOMPLETE;
        /* 32-bit code is not unwound: its stack has only the leaf frame. */
        if (state->is_32_bit) {
            add_frame(cursor, code.location, list);
            break;
        }
        if (!code.rule) {
            cursor->awaited = code.location;
            return UNWIND_PENDING;
        }

        const struct unwind_rule *rule = is_return ? rule_after_call(code.rule) : code.rule;
        if (is_return && rule->is_trampoline) {
            /* Two guesses in a row make no root. */
            if (rule->kind == PROFD__RULE__KIND__ROOT && !rule->is_trusted &&
                !cursor->is_from_trusted_rule)
                return UNWIND_INCOMPLETE;
            struct code trampoline = hooks->find_code(hooks->context, values[REGISTER_IP]);
            if (trampoline.is_module_pending)
                return UNWIND_PENDING;
            if (trampoline.location && trampoline.rule != unwind_rule_absent())
                code.location = trampoline.location;
        }

        size_t count = list->count;
        uint32_t frame_count = cursor->frame_count;
        struct frame *frame = add_frame(cursor, code.location, list);
        if (!step_to_caller(rule, hooks, cursor, &result)) {
            list->count = result == UNWIND_PENDING ? count : list->count;
            cursor->frame_count = result == UNWIND_PENDING ? frame_count : cursor->frame_count;
            break;
        }
        frame->cfa = values[REGISTER_SP];
    }
    return result;
}
