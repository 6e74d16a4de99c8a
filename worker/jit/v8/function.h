/* Names a JavaScript function, which V8 describes in a SharedFunctionInfo, and finds its lines. */
#pragma once

#include "worker/jit/answer.h"
#include "worker/jit/v8/line-index.h"
#include "worker/jit/v8/positions.h"
#include "worker/jit/v8/script-list.h"

/* What is needed to name the functions of one thread. */
struct function_reader {
    const struct v8_heap *heap;
    struct line_index *lines;
    struct script_lists *scripts;
    uint32_t tid;
};

/* Whether `function` is still the function that the sample had. */
bool function_matches(const struct v8_heap *heap, uint64_t function,
                      const Profd__JitQuestion *question);

/* Returns the function's BytecodeArray, or 0 if it has none at present. */
uint64_t function_bytecode(const struct v8_heap *heap, uint64_t function);
/* Returns the Code that is the function's own copy of the interpreter's entry, or 0. V8 makes such
 * copies if it is started with --interpreted-frames-native-stack. */
uint64_t function_interpreter(const struct v8_heap *heap, uint64_t function);

/* Each adds the function's frame as the caller of the answer's frames. It returns false if the
 * function is dead, if some object is not what it should be, or if the place is not in the
 * function. */
bool function_add_frame(const struct function_reader *reader, uint64_t function, int64_t position,
                        struct answer *answer);
bool function_add_bytecode_frame(const struct function_reader *reader, uint64_t function,
                                 int64_t offset, struct answer *answer);
