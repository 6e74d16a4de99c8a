/*
 * Tells a live script from a dead one. The garbage collector leaves a dead object's bytes as they
 * are, so it passes every check of types, while what it points to may be another's by now. But each
 * thread's heap has a weak list of its scripts, which the collector clears before it frees any.
 */
#pragma once

#include "worker/jit/v8/heap.h"

/* Remembers where the lists are. All zeros is the start. */
struct script_lists {
    uint32_t root_distance; /* how far before V8's struct Heap the pointer to its list is */
};

bool script_is_live(struct script_lists *lists, const struct v8_heap *heap, uint64_t script);
