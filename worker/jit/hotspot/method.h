/* Names a Java method, and finds its lines. */
#pragma once

#include "worker/jit/answer.h"
#include "worker/jit/hotspot/layout.h"

#define NO_BYTECODE (-1)

/* Adds the frame of `method`, at the bytecode with the offset `index`, as the caller of the
 * answer's frames. Also mixes the method into the answer's identity. Returns false if the memory is
 * not a method's. */
bool method_add_frame(const struct jvm *jvm, uint64_t method, int64_t index, struct answer *answer);

/* Returns the offset of the bytecode at `address`, or NO_BYTECODE if that is not the method's. */
int64_t method_bytecode_index(const struct jvm *jvm, uint64_t method, uint64_t address);
