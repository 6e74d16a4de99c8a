/*
 * Finds where a file's functions lie, and which of them never return, by reading instructions. It
 * works on demand, and only for code that has no CFI.
 */
#pragma once

#include "worker/arch/arch.h"
#include "worker/arch/x86-64/instruction.h"

struct elf_file *function_finder_file(const struct function_finder *finder);

/* Sets *start to the last known function start at or before `address`, and *end to the next one.
 * Undetected functions may lie between them. If either is unknown, it is set to the edge of the
 * code that was searched. Returns whether *start is a known start. */
bool function_finder_bounds(struct function_finder *finder, uint64_t address, uint64_t *start,
                            uint64_t *end);

/* Returns false if `call` is known never to return. The code after such a call has a different
 * frame. */
bool function_finder_call_returns(struct function_finder *finder, const struct instruction *call);
