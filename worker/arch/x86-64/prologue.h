/*
 * Derives a rule for code that has no CFI, by following its function from the start. This works
 * where walk.h finds no return ahead: in endless loops, and in callers of functions such as exit.
 */
#pragma once

#include "worker/arch/x86-64/function-finder.h"

/* Builds the rule for a function that will resume at `address`, which is a return address if
 * `is_after_call`. Returns false if no path from a known function start leads there, or if the size
 * of the frame is unknown. */
bool prologue_build_rule(struct function_finder *finder, uint64_t address, bool is_after_call,
                         struct rule_builder *builder);

/* Whether a path that sets up a frame pointer leads to `address`, or to an indirect jump before it,
 * such as a switch statement's. */
bool prologue_sets_frame_pointer(struct function_finder *finder, uint64_t address,
                                 bool is_after_call);
