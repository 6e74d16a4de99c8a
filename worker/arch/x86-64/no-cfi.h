/* Rules for x86-64 code that no table describes: entry stubs, the end of clone, and all the rest.
 */
#pragma once

#include "worker/arch/x86-64/function-finder.h"

/* The rule for an ordinary function's frame that goes on at `address`: after `call`, or after an
 * interrupt if that is NULL. */
void no_cfi_build_rule(struct function_finder *finder, uint64_t address,
                       const struct instruction *call, struct rule_builder *builder);
