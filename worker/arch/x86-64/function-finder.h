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

/* What takes a search through a function to find out, and is therefore cached. Each is a number. */
enum code_fact {
    FACT_MAY_RETURN,     /* 1 unless the function at the address is known never to return */
    FACT_KEPT_REGISTERS, /* those that it was seen to return unchanged; 0 if not seen to return */
    FACT_KEEPS_STACK,    /* 1 if the return at the address is on its function's own stack */
    FACT_COUNT,
};

/* Returns false if the cache does not have the fact. */
bool function_finder_recall(const struct function_finder *finder, enum code_fact fact,
                            uint64_t address, unsigned *value);
/* Returns `value`. */
unsigned function_finder_remember(struct function_finder *finder, enum code_fact fact,
                                  uint64_t address, unsigned value);
