#include "worker/arch/x86-64/path-rule.h"

#include <dwarf.h>
#include <string.h>

bool value_is_recoverable(struct value value)
{
    return value.kind != VALUE_UNKNOWN && value.base != BASE_REALIGNED && value.addend == 0 &&
           value.kind != VALUE_LOADED_TWICE;
}

/* Adds a recovery whose result is the stack word of `value`, plus its addend. */
static void build_from_word(struct rule_builder *builder, unsigned target,
                            Profd__Recovery__Method method, struct value value)
{
    const uint32_t opcodes[] = {DW_OP_breg0 + value.base, DW_OP_deref, DW_OP_consts, DW_OP_plus};
    const int64_t operands[] = {value.offset, 0, value.addend, 0};
    Profd__Recovery *recovery = rule_builder_add(builder, target, method, 0, 0);
    size_t used = builder->operation_count;
    recovery->opcodes = memcpy(builder->opcodes + used, opcodes, sizeof opcodes);
    recovery->operands = memcpy(builder->operands + used, operands, sizeof operands);
    recovery->n_opcodes = recovery->n_operands = G_N_ELEMENTS(opcodes);
    builder->operation_count += G_N_ELEMENTS(opcodes);
}

static void build_value(struct rule_builder *builder, unsigned target, struct value value)
{
    if (value.kind == VALUE_UNKNOWN || value.base == BASE_REALIGNED)
        rule_builder_add(builder, target, PROFD__RECOVERY__METHOD__LOST, 0, 0);
    else if (value.kind == VALUE_LOADED_TWICE)
        build_from_word(builder, target, PROFD__RECOVERY__METHOD__STORED, value);
    else if (value.addend)
        build_from_word(builder, target, PROFD__RECOVERY__METHOD__COMPUTED, value);
    else
        rule_builder_add(builder, target,
                         value.kind == VALUE_SUM ? PROFD__RECOVERY__METHOD__COMPUTED
                                                 : PROFD__RECOVERY__METHOD__STORED,
                         value.base, value.offset);
}

void path_build_rule(const struct path *path, struct value cfa, struct value ip,
                     struct rule_builder *builder)
{
    rule_builder_init(builder, PROFD__RULE__KIND__CALL);
    build_value(builder, REGISTER_CFA, cfa);
    build_value(builder, REGISTER_IP, ip);
    for (unsigned number = 0; number < REGISTER_IP; number++) {
        struct value value = path->registers[number];
        if (REGISTERS_CALLEE_SAVED & REGISTER_BIT(number) &&
            !value_is_same(value, value_of_register(number)))
            build_value(builder, number, value);
    }
}

bool path_build_return(struct path *path, struct rule_builder *builder)
{
    struct value sp = path->registers[REGISTER_SP];
    struct value cfa = value_plus(sp, WORD_BYTES);
    if (cfa.kind == VALUE_UNKNOWN || cfa.base == BASE_REALIGNED ||
        (value_is_on_stack(cfa) && cfa.offset < WORD_BYTES) || path_find_slot(path, sp) ||
        !path_is_aligned_like_call(path, cfa))
        return false;
    struct value ip = {.kind = VALUE_LOADED, .base = REGISTER_CFA, .offset = -WORD_BYTES};
    path_build_rule(path, cfa, ip, builder);
    return true;
}
