#include "tests/fuzz/support/rules.h"

#include <dwarf.h>

#include "common/arch/registers.h"

static Profd__Recovery recovery(uint32_t target, Profd__Recovery__Method method, uint32_t source,
                                int64_t offset)
{
    Profd__Recovery made = PROFD__RECOVERY__INIT;
    made.target = target;
    made.method = method;
    made.source = source;
    made.offset = offset;
    return made;
}

void rules_make(void (*use)(const Profd__Rules *rules, GPtrArray *seeds), GPtrArray *seeds)
{
    Profd__Recovery cfa =
        recovery(REGISTER_CFA, PROFD__RECOVERY__METHOD__COMPUTED, REGISTER_SP, 16);
    Profd__Recovery ip = recovery(REGISTER_IP, PROFD__RECOVERY__METHOD__STORED, REGISTER_CFA, -8);
    Profd__Recovery fp = recovery(REGISTER_FP, PROFD__RECOVERY__METHOD__STORED, REGISTER_CFA, -16);
    uint32_t opcodes[] = {DW_OP_breg7, DW_OP_dup, DW_OP_deref,  DW_OP_consts, DW_OP_ge,
                          DW_OP_bra,   DW_OP_nop, DW_OP_consts, DW_OP_swap,   DW_OP_plus};
    int64_t operands[G_N_ELEMENTS(opcodes)] = {0, 0, 0, 11, 0, 7, 0, 16};
    Profd__Recovery computed = cfa;
    computed.opcodes = opcodes;
    computed.operands = operands;
    computed.n_opcodes = computed.n_operands = G_N_ELEMENTS(opcodes);

    static const Profd__Rule__Kind kinds[RULES_RANGE_COUNT] = {
        PROFD__RULE__KIND__CALL, PROFD__RULE__KIND__CALL, PROFD__RULE__KIND__SIGNAL,
        PROFD__RULE__KIND__FRAME_POINTER, PROFD__RULE__KIND__ROOT};
    Profd__Recovery *plain[] = {&cfa, &ip, &fp};
    Profd__Recovery *with_expression[] = {&computed, &ip, &fp};
    Profd__Rule each[RULES_RANGE_COUNT];
    Profd__Rule *list[RULES_RANGE_COUNT];
    uint64_t starts[RULES_RANGE_COUNT];
    uint32_t sizes[RULES_RANGE_COUNT];
    uint32_t indexes[RULES_RANGE_COUNT];
    for (uint32_t i = 0; i < RULES_RANGE_COUNT; i++) {
        profd__rule__init(list[i] = &each[i]);
        each[i].kind = kinds[i];
        each[i].is_trusted = TRUE;
        each[i].recoveries = i ? with_expression : plain;
        each[i].n_recoveries = kinds[i] >= PROFD__RULE__KIND__CALL ? G_N_ELEMENTS(plain) : 0;
        starts[i] = i * RULES_RANGE_BYTES;
        sizes[i] = RULES_RANGE_BYTES;
        indexes[i] = i;
    }
    Profd__Rules rules = PROFD__RULES__INIT;
    rules.n_rules = rules.n_starts = rules.n_sizes = rules.n_rule_indexes = RULES_RANGE_COUNT;
    rules.rules = list;
    rules.starts = starts;
    rules.sizes = sizes;
    rules.rule_indexes = indexes;
    use(&rules, seeds);
}
