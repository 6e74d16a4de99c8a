#include "daemon/modules/rule.h"

#include <glib.h>

#include "daemon/modules/rule-table.h"

const struct unwind_rule *unwind_rule_absent(void)
{
    static const struct unwind_rule rule = {.kind = PROFD__RULE__KIND__STOP};
    return &rule;
}

const struct unwind_rule *unwind_rule_unreadable(void)
{
    static const struct unwind_rule rule = {.kind = PROFD__RULE__KIND__STOP};
    return &rule;
}

static bool is_valid_recovery(const Profd__Recovery *recovery)
{
    if (recovery->target > REGISTER_CFA || recovery->source > REGISTER_CFA ||
        (unsigned)recovery->method > PROFD__RECOVERY__METHOD__STORED ||
        recovery->n_opcodes != recovery->n_operands)
        return false;
    for (size_t i = 0; i < recovery->n_opcodes; i++)
        if (recovery->opcodes[i] > UINT8_MAX)
            return false;
    return true;
}

static bool is_valid_rule(const Profd__Rule *message, size_t *operation_count)
{
    *operation_count = 0;
    if ((unsigned)message->kind > PROFD__RULE__KIND__THUNK || message->runtime > UINT8_MAX ||
        message->runtime_role > UINT8_MAX)
        return false;
    if (message->kind < PROFD__RULE__KIND__CALL)
        return message->n_recoveries == 0;

    register_mask targets = 0;
    for (size_t i = 0; i < message->n_recoveries; i++) {
        const Profd__Recovery *recovery = message->recoveries[i];
        if (!is_valid_recovery(recovery) || targets & REGISTER_BIT(recovery->target))
            return false;
        targets |= REGISTER_BIT(recovery->target);
        *operation_count += recovery->n_opcodes;
    }
    return targets & REGISTER_BIT(REGISTER_IP) && message->recoveries[0]->target == REGISTER_CFA &&
           *operation_count <= RULE_MAX_OPERATIONS;
}

struct unwind_rule *rule_from_message(const Profd__Rule *message,
                                      const struct unwind_rule *after_call)
{
    size_t operation_count;
    if (!is_valid_rule(message, &operation_count))
        return NULL;

    size_t size_bytes = sizeof(struct unwind_rule) +
                        message->n_recoveries * sizeof(struct recovery) +
                        operation_count * sizeof(struct operation);
    /* Filled field by field, so that the padding stays zero. */
    struct unwind_rule *rule = g_malloc0(size_bytes);
    rule->after_call = after_call;
    rule->size_bytes = size_bytes;
    rule->kind = message->kind;
    rule->is_trampoline = message->is_trampoline;
    rule->is_trusted = message->is_trusted;
    rule->runtime = message->runtime;
    rule->runtime_role = message->runtime_role;
    rule->recovery_count = message->n_recoveries;

    struct operation *operations = (struct operation *)rule_operations(rule);
    size_t used = 0;
    for (size_t i = 0; i < message->n_recoveries; i++) {
        const Profd__Recovery *given = message->recoveries[i];
        struct recovery *recovery = &rule->recoveries[i];
        recovery->offset = given->offset;
        recovery->target = given->target;
        recovery->method = given->method;
        recovery->source = given->source;
        recovery->first_operation = used;
        recovery->operation_count = given->n_opcodes;
        for (size_t j = 0; j < given->n_opcodes; j++, used++) {
            operations[used].opcode = given->opcodes[j];
            operations[used].operand = given->operands[j];
        }
    }
    return rule;
}
