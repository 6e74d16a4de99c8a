/* What a file's instructions show of its functions: where they lie, and which never return. It is
 * learnt piece by piece, and only for code that has no CFI. */
#pragma once

#include "worker/arch/arch.h"
#include "worker/arch/x86-64/instruction.h"

struct elf_file *function_finder_file(const struct function_finder *finder);

/* From the last known start of a function at or before `address`, until the next. Other functions
 * may lie between. Where no start is known, each is as far as the survey looked, and it is false.
 */
bool function_finder_bounds(struct function_finder *finder, uint64_t address, uint64_t *start,
                            uint64_t *end);

/* False when `call` is known never to return: what follows it then belongs to some other frame. */
bool function_finder_call_returns(struct function_finder *finder, const struct instruction *call);
