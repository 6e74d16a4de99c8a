/* Rules for x86-64 code that no table describes: entry stubs, the end of clone, and all the rest.
 */
#pragma once

#include "daemon/symbolize/worker/rules/rule-reply.h"

/* Whether the function at `start` pushes a register before it first branches. */
bool bare_code_begins_with_push(const struct elf_file *file, uint64_t start, uint64_t end);

/* Adds a rule for `address` alone. */
void bare_code_add_rule(struct elf_file *file, uint64_t address, struct rule_reply *reply);
