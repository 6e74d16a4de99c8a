#include "worker/arch/x86-64/path-rule.h"

bool value_is_recoverable(struct value value)
{
    return value.kind != VALUE_UNKNOWN && value.base != BASE_REALIGNED && value.addend == 0;
}

static void build_value(struct rule_builder *builder, unsigned target, struct value value)
{
    if (!value_is_recoverable(value))
        rule_builder_add(builder, target, PROFD__RECOVERY__METHOD__LOST, 0, 0);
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

/* A function that realigns its stack may keep the CFA in r10, in r13 or in its frame. A stack
 * pointer that comes from anywhere else means a switch to another stack. */
static bool is_plausible_cfa(struct value cfa)
{
    if (cfa.kind == VALUE_UNKNOWN || cfa.base == BASE_REALIGNED)
        return false;
    if (cfa.kind == VALUE_LOADED)
        return cfa.addend == 0;
    if (cfa.base == REGISTER_R10 || cfa.base == REGISTER_R13)
        return cfa.offset == 0;
    return value_is_on_stack(cfa) && cfa.offset >= WORD_BYTES;
}

bool path_build_return(struct path *path, struct rule_builder *builder)
{
    struct value sp = path->registers[REGISTER_SP];
    struct value cfa = value_plus(sp, WORD_BYTES);
    if (!is_plausible_cfa(cfa) || path_find_slot(path, sp) || !path_is_aligned_like_call(path, cfa))
        return false;
    struct value ip = {.kind = VALUE_LOADED, .base = REGISTER_CFA, .offset = -WORD_BYTES};
    path_build_rule(path, cfa, ip, builder);
    return true;
}
