/* The unwind rules of one file that have been fetched so far, by range of file offsets. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/scoped.h"
#include "proto/rules.pb-c.h"

/* A range takes 16 bytes, and the largest programs have a few million in all. */
#define RULE_TABLE_MAX_BYTES (64u << 20)

struct unwind_rule;

/* For code that has no rules at all, such as generated code: only its frame pointer can help. */
const struct unwind_rule *unwind_rule_absent(void);
/* For a file that could not be read: its frames may well have no frame pointer, so stop there. */
const struct unwind_rule *unwind_rule_unreadable(void);

struct rule_table *rule_table_new(void);
void rule_table_free(struct rule_table *table);
DEFINE_SCOPED(rule_table, rule_table_free)

/* Takes a worker's reply, which is foreign input. False when it is malformed or would pass the
 * limit; then no offset has gained a rule. */
bool rule_table_add(struct rule_table *table, const Profd__Rules *rules);

/* NULL when no reply has covered `offset`. A rule lives as long as its table. */
const struct unwind_rule *rule_table_find(const struct rule_table *table, uint64_t offset);

size_t rule_table_bytes(const struct rule_table *table);
