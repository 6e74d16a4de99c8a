/* Rules from Go's own table. Unlike Go's CFI, it tells which functions are roots or switch stacks.
 */
#pragma once

#include "worker/elf/go-table.h"
#include "worker/rule-writer/rule-reply.h"

/* Adds the rules of the function around `address`. False when it is none of Go's. */
bool go_rules_add(const struct go_table *table, uint64_t address, struct rule_reply *reply);
