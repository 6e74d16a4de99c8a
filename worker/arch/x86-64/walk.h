/*
 * Derives a rule for code that has no CFI, by following its instructions to a return. That is exact
 * where a frame pointer misleads: in prologues, leaves, PLTs, the C runtime's stubs and assembly.
 */
#pragma once

#include "worker/arch/x86-64/function-finder.h"

/* The rule for a frame that goes on at `address`, which `is_after_call` if it is a return address.
 * False when no path from there provably returns. */
bool walk_to_return(struct function_finder *finder, uint64_t address, bool is_after_call,
                    struct rule_builder *builder);
