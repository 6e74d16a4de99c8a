/* Derives a rule for code that has no CFI, by following its function from the start. That serves
 * where no return lies ahead: in endless loops, and under calls such as exit. */
#pragma once

#include "worker/rules/rule-reply.h"
#include "worker/rules/x86-survey.h"

/* The rule for a frame that goes on at `address`, which `is_after_call` if it is a return address.
 * False when no path from a known start leads there, or the frame's size is then unknown. */
bool prologue_draft_frame(struct survey *survey, uint64_t address, bool is_after_call,
                          struct rule_draft *draft);

/* Whether code that sets up a frame pointer leads to `address`, or to a switch before it. */
bool prologue_sets_frame_pointer(struct survey *survey, uint64_t address, bool is_after_call);
