/* Builds one unwind rule of rules.proto without allocating memory. */
#pragma once

#include "proto/rules.pb-c.h"
#include "worker/protocol/rule-limits.h"

/* `rule` points into the arrays beside it, so a builder must never be copied. */
struct rule_builder {
    Profd__Rule rule;
    Profd__Recovery *pointers[RULE_MAX_RECOVERIES];
    Profd__Recovery recoveries[RULE_MAX_RECOVERIES];
    uint32_t opcodes[RULE_MAX_OPERATIONS];
    int64_t operands[RULE_MAX_OPERATIONS];
    size_t operation_count;
};

void rule_builder_init(struct rule_builder *builder, Profd__Rule__Kind kind);
/* Adds the recovery of the register `target`. Call it at most once for each target. */
Profd__Recovery *rule_builder_add(struct rule_builder *builder, unsigned target,
                                  Profd__Recovery__Method method, unsigned base, int64_t offset);
