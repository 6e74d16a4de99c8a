/* Turns a position in a script's source into a line. V8 has no table of lines until one is asked
 * for, so this counts them, and remembers the counts of the scripts that were used last. */
#pragma once

#include "worker/jit/v8/heap.h"

/* Longer scripts have no lines. */
#define SCRIPT_MAX_LENGTH (32u << 20)

/* Tells a script from any other in its process. Each thread numbers its scripts by itself. */
struct script_key {
    uint32_t tid;
    uint32_t id;
    uint32_t length;
};

struct line_index *line_index_new(void);
void line_index_free(struct line_index *index);

/* Returns the line, counted from 1, or 0 if the position is not in the source. */
uint32_t line_index_find(struct line_index *index, struct process_memory *memory,
                         struct script_key key, struct v8_text source, int64_t position);
