/*
 * Builds unwind rules for x86-64 code that has no CFI. It recognises entry stubs, clone and signal
 * returns, and analyses the instructions of any other code.
 */
#pragma once

#include "worker/arch/x86-64/function-finder.h"

/* Builds the rule for an ordinary function that will resume at `address`. `call` is the call just
 * before that address, or NULL if the function was interrupted there. */
void no_cfi_build_rule(struct function_finder *finder, uint64_t address,
                       const struct instruction *call, struct rule_builder *builder);

/* Adds the rules for `address`. Where the instructions do not show the frame, it adds `fallback`
 * unless that is NULL, and may change it. */
void no_cfi_add_rule(struct function_finder *finder, uint64_t address,
                     struct rule_builder *fallback, struct rule_reply *reply);
