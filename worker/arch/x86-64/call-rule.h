/* The unwind rule of an ordinary frame on x86-64, where `call` pushes the return address. */
#pragma once

#include "worker/rule-writer/rule-builder.h"

/* The CFA is the register `base` plus `offset`, and the return address is just below the CFA. */
static inline void rule_builder_init_call(struct rule_builder *builder, unsigned base,
                                          int64_t offset)
{
    rule_builder_init(builder, PROFD__RULE__KIND__CALL);
    rule_builder_add(builder, REGISTER_CFA, PROFD__RECOVERY__METHOD__COMPUTED, base, offset);
    rule_builder_add(builder, REGISTER_IP, PROFD__RECOVERY__METHOD__STORED, REGISTER_CFA, -8);
}
