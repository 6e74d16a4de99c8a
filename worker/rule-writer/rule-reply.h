/* Gathers rules and their ranges into a reply, in which each distinct rule appears once. */
#pragma once

#include "worker/elf/elf-file.h"
#include "worker/rule-writer/rule-builder.h"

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
