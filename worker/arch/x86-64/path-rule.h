/* Turns the end of a path of instructions into the unwind rule of the path's start. */
#pragma once

#include "worker/arch/x86-64/path.h"
#include "worker/rule-writer/rule-builder.h"

/* Whether the value is a register plus an offset, or the word at such an address. */
bool value_is_recoverable(struct value value);

/* Builds the rule of a caller whose stack pointer is `cfa`, and that resumes at `ip`. Its
 * callee-saved registers are the path's. */
void path_build_rule(const struct path *path, struct value cfa, struct value ip,
                     struct rule_builder *builder);

/* Builds the rule for a path that stands at a return, in code that keeps to the C calling
 * convention. Returns false if the path cannot be that of such code. If the path's stack pointer is
 * not value_is_on_stack(), the caller must know that the code has not switched to another stack. */
bool path_build_return(struct path *path, struct rule_builder *builder);
