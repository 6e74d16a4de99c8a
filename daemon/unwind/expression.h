/* Runs the DWARF expressions of PLTs, signal frames, realigned stacks and hand-written assembly. */
#pragma once

#include "daemon/modules/rule.h"
#include "daemon/unwind/frame-state.h"

/* It is safe on any input. Returns false if the operations are invalid, run too long, or need a
 * register or stack bytes that are not known. */
bool expression_evaluate(const struct operation *operations, size_t count,
                         struct frame_state *state, uint64_t *result);
