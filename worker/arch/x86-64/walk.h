/*
 * Derives a rule for code that has no CFI, by following its instructions forward to a return. The
 * result is exact even where a frame pointer would mislead: in prologues, leaf functions, PLTs, the
 * C runtime's stubs and assembly.
 */
#pragma once

#include "worker/arch/x86-64/function-finder.h"
#include "worker/arch/x86-64/path.h"

/* Builds the unwind rule for `address`. `call` is the call that returns there, or NULL if the code
 * was interrupted there. Returns false if no path can be followed to a return or a tail call. */
bool walk_to_return(struct function_finder *finder, uint64_t address,
                    const struct instruction *call, struct rule_builder *builder);

/* Executes a call that the file makes. */
void walk_apply_call(struct function_finder *finder, struct path *path,
                     const struct instruction *call);
