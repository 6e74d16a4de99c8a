/*
 * Derives a rule for code that has no CFI, by following its instructions forward to a return. The
 * result is exact even where a frame pointer would mislead: in prologues, leaf functions, PLTs, the
 * C runtime's stubs and assembly.
 */
#pragma once

#include "worker/arch/x86-64/function-finder.h"

/* Builds the rule for a function that will resume at `address`, which is a return address if
 * `is_after_call`. Returns false unless some path from there is certain to return. */
bool walk_to_return(struct function_finder *finder, uint64_t address, bool is_after_call,
                    struct rule_builder *builder);
