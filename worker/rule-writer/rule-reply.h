/*
 * Collects rules and their address ranges into a reply, in which each distinct rule appears once.
 */
#pragma once

#include "worker/elf/elf-file.h"
#include "worker/rule-writer/rule-builder.h"

/* Borrows `file`. */
struct rule_reply *rule_reply_new(const struct elf_file *file);
void rule_reply_free(struct rule_reply *reply);

/* Adds the rule unless the reply already has it, and returns its index. */
uint32_t rule_reply_intern(struct rule_reply *reply, const struct rule_builder *builder);

/* Each adds a range with its rule. Any part that lies before the end of the previous range is
 * dropped. */
void rule_reply_add_offsets(struct rule_reply *reply, uint64_t start, uint64_t end,
                            const struct rule_builder *builder);
void rule_reply_add_addresses(struct rule_reply *reply, uint64_t start, uint64_t end,
                              const struct rule_builder *builder);

/* The file offset at which the last range ends. */
uint64_t rule_reply_end(const struct rule_reply *reply);
/* Whether the reply is still small enough to take ranges that were not requested. */
bool rule_reply_has_room(const struct rule_reply *reply);

/* The message is valid until the reply changes. */
const Profd__Rules *rule_reply_message(struct rule_reply *reply);
