#include "worker/rule-writer/rule-builder.h"

void rule_builder_init(struct rule_builder *builder, Profd__Rule__Kind kind)
{
    profd__rule__init(&builder->rule);
    builder->rule.kind = kind;
    builder->rule.recoveries = builder->pointers;
    builder->operation_count = 0;
}

Profd__Recovery *rule_builder_add(struct rule_builder *builder, unsigned target,
                                  Profd__Recovery__Method method, unsigned base, int64_t offset)
{
    Profd__Recovery *recovery = &builder->recoveries[builder->rule.n_recoveries];
    builder->pointers[builder->rule.n_recoveries++] = recovery;
    profd__recovery__init(recovery);
    recovery->target = target;
    recovery->method = method;
    recovery->source = base;
    recovery->offset = offset;
    return recovery;
}
