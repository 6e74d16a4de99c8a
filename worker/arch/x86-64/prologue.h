/* Derives a rule for code that has no CFI, by following its function from the start. That serves
 * where no return lies ahead: in endless loops, and under calls such as exit. */
#pragma once

#include "worker/arch/x86-64/function-finder.h"

/* The rule for a frame that goes on at `address`, which `is_after_call` if it is a return address.
 * False when no path from a known start leads there, or the frame's size is then unknown. */
bool prologue_build_rule(struct function_finder *finder, uint64_t address, bool is_after_call,
                         struct rule_builder *builder);

/* Whether code that sets up a frame pointer leads to `address`, or to a switch before it. */
bool prologue_sets_frame_pointer(struct function_finder *finder, uint64_t address,
                                 bool is_after_call);
