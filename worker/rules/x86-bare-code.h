/* Rules for x86-64 code that no table describes: entry stubs, the end of clone, and all the rest.
 */
#pragma once

#include "worker/rules/rule-reply.h"
#include "worker/rules/x86-survey.h"

/* Whether the function at `address` is glibc's, which makecontext puts beneath a coroutine. */
bool bare_code_starts_context(const struct elf_file *file, uint64_t address);

/* The rule for an ordinary function's frame that goes on at `address`: after `call`, or after an
 * interrupt if that is NULL. */
void bare_code_draft_frame(struct survey *survey, uint64_t address, const struct instruction *call,
                           struct rule_draft *draft);

/* Adds a rule for `address` alone. */
void bare_code_add_rule(struct survey *survey, uint64_t address, struct rule_reply *reply);
