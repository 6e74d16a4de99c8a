/*
 * Derives a rule for code that has no CFI, by following its instructions forward to a return. The
 * result is exact even where a frame pointer would mislead: in prologues, leaf functions, PLTs, the
 * C runtime's stubs and assembly.
 */
#pragma once

#include "worker/arch/x86-64/function-finder.h"

/* Builds the unwind rule for `address`. `is_after_call` says that it is a return address. Returns
 * false if no path from there can be followed to a return or a tail call. */
bool walk_to_return(struct function_finder *finder, uint64_t address, bool is_after_call,
                    struct rule_builder *builder);
