/* Maglev's code has no table of positions. Its frames are known only at calls, from the record that
 * V8 would rebuild them with if the code were deoptimized. V8 calls that record a translation. */
#pragma once

#include "worker/jit/v8/code.h"

/* Adds the frames of the call that returns to `code_offset`, or none in a version whose records are
 * unknown. Returns false if the records are not what they should be. `outer` is the compiled
 * function. */
bool maglev_add_frames(const struct function_reader *reader, const struct v8_code *code,
                       uint64_t outer, uint64_t code_offset, struct answer *answer);
