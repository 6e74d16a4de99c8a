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

/* The rule for generated code: stop, unless a runtime knows better. */
const struct unwind_rule *unwind_rule_absent(void);
/* The rule for a file that could not be read: stop, since its code may have no frame pointers. */
const struct unwind_rule *unwind_rule_unreadable(void);

struct rule_table *rule_table_new(void);
void rule_table_free(struct rule_table *table);
DEFINE_SCOPED(rule_table, rule_table_free)

/* Adds the rules in a worker's reply, which is untrusted. Returns false, and covers no new offsets,
 * if the reply is malformed or the table would exceed its limit. */
bool rule_table_add(struct rule_table *table, const Profd__Rules *rules);

/* Returns the table's copy of one untrusted rule, for no range. Returns NULL if it is malformed. */
const struct unwind_rule *rule_table_intern(struct rule_table *table, const Profd__Rule *message);

/* Returns NULL if no reply has covered `offset`. A rule lives as long as its table. */
const struct unwind_rule *rule_table_find(const struct rule_table *table, uint64_t offset);

size_t rule_table_bytes(const struct rule_table *table);
