/* Gathers rules and their ranges into a reply, in which each distinct rule appears once. */
#pragma once

#include "daemon/modules/rule.h"
#include "worker/elf/elf-file.h"

/* A rule being written. It points into itself, so it is never copied. */
struct rule_builder {
    Profd__Rule rule;
    Profd__Recovery *pointers[RULE_MAX_RECOVERIES];
    Profd__Recovery recoveries[RULE_MAX_RECOVERIES];
    uint32_t opcodes[RULE_MAX_OPERATIONS];
    int64_t operands[RULE_MAX_OPERATIONS];
    size_t operation_count;
};

void rule_builder_init(struct rule_builder *builder, Profd__Rule__Kind kind);
/* At most once for each target. */
Profd__Recovery *rule_builder_add(struct rule_builder *builder, unsigned target,
                                  Profd__Recovery__Method method, unsigned base, int64_t offset);
/* An ordinary frame: the CFA is `base` plus `offset`, and the return address lies just below it. */
void rule_builder_init_call(struct rule_builder *builder, unsigned base, int64_t offset);

/* Borrows `file`. */
struct rule_reply *rule_reply_new(const struct elf_file *file);
void rule_reply_free(struct rule_reply *reply);

/* Returns the rule's index. */
uint32_t rule_reply_intern(struct rule_reply *reply, const struct rule_builder *builder);

/* Each adds a range, less what lies before the end of the last one. */
void rule_reply_add_offsets(struct rule_reply *reply, uint64_t start, uint64_t end,
                            const struct rule_builder *builder);
void rule_reply_add_addresses(struct rule_reply *reply, uint64_t start, uint64_t end,
                              const struct rule_builder *builder);

/* The offset at which the last range ends. */
uint64_t rule_reply_end(const struct rule_reply *reply);
/* Whether the reply is small enough to take ranges that nobody asked for. */
bool rule_reply_has_room(const struct rule_reply *reply);

/* Valid until the reply changes. */
const Profd__Rules *rule_reply_message(struct rule_reply *reply);
