/* The machine code that V8 has compiled for a function, and the frames at a place in it. */
#pragma once

#include "worker/jit/v8/function.h"

enum code_tier {
    TIER_OTHER,
    TIER_REGEXP,
    TIER_WRAPPER, /* between JavaScript and WebAssembly */
    TIER_BASELINE,
    TIER_MAGLEV,
    TIER_TURBOFAN,
};

struct v8_code {
    uint64_t object;
    uint64_t start;
    uint64_t end;
    enum code_tier tier;
    uint64_t data; /* the deoptimization data, or in baseline code the bytecode */
};

/* The fields of an entry in the deoptimization data. The code has an exit for each entry. */
enum deopt_field {
    DEOPT_BYTECODE_OFFSET,
    DEOPT_TRANSLATION,
    DEOPT_PC,
    DEOPT_FIELD_COUNT,
};

static inline uint64_t v8_code_deopt_field(const struct v8_heap *heap, const struct v8_code *code,
                                           uint64_t entry, enum deopt_field field)
{
    /* Three numbers come between the table of inlined functions and the entries. */
    uint64_t first = heap->layout.version.deopt_inlining + 4;
    return v8_array_element(heap, code->data, (int64_t)(first + entry * DEOPT_FIELD_COUNT + field));
}

/* Returns false if no Code object holds `address`. */
bool v8_code_find(const struct v8_heap *heap, uint64_t address, struct v8_code *code);

/* Adds the frames at the question's address. Returns false if the code is not that of the
 * question's function, as when V8 has moved other code there. If the code has no record of the
 * address, an interrupted instruction gets the function alone, and a call gets no frame. */
bool v8_code_add_frames(const struct function_reader *reader, const struct v8_code *code,
                        const Profd__JitQuestion *question, struct answer *answer);
/* Adds a frame if the code is of a kind that belongs to no function, and has a name. */
void v8_code_add_stub(const struct v8_heap *heap, const struct v8_code *code,
                      struct answer *answer);
