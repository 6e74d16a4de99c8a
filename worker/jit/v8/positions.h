/* V8's tables from an offset in bytecode or machine code to a place in the source. */
#pragma once

#include "worker/jit/v8/heap.h"

#define NO_POSITION (-1)
#define NOT_INLINED (-1)
/* The bytecode offset of a function that is checking its stack, before its first bytecode. */
#define FUNCTION_ENTRY (-1)

struct source_position {
    int64_t position; /* of a character in the script, or NO_POSITION */
    int32_t inlining; /* an index in the table of inlined functions, or NOT_INLINED */
};

struct source_position source_position_unpack(uint64_t bits);

/* Finds the last entry of a position table at or before `offset`. */
struct source_position positions_find(struct v8_bytes table, int64_t offset);

/* Baseline code has the length of each bytecode's machine code. Finds the offset of the bytecode
 * whose code has the byte at `code_offset`. */
bool positions_find_bytecode(const struct v8_heap *heap, struct v8_bytes lengths, uint64_t bytecode,
                             uint64_t code_offset, int64_t *offset);
