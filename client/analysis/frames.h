/*
 * What a location is called. A dictionary has an entry for each build and each inlined copy of a
 * function; people mean one function by one name in one module, and so do these ids.
 */
#pragma once

#include <glib.h>

#include "common/stream/dictionary.h"

enum function_kind {
    FUNCTION_USER,
    FUNCTION_KERNEL,
    /* These are no code, but have a place in a stack. */
    FUNCTION_PROCESS,
    FUNCTION_INCOMPLETE,
    FUNCTION_OFF_CPU,
};

struct function {
    const char *name;   /* raw bytes, never empty. Code with no symbol is "libfoo.so+0x1a2b0". */
    const char *module; /* a file's base name, or "[kernel]"; "" for what is no code */
    enum function_kind kind;
};

/* One step of a stack. All but `function` are the dictionary's, and 0 for what is no code. */
struct frame {
    uint32_t function;
    uint32_t location;
    struct source_frame source;
    bool inlined; /* into the frame before it, which has the same location */
};

/* Borrows `dictionary`, which must not change meanwhile. */
struct frame_table *frame_table_new(const struct dictionary *dictionary);
void frame_table_free(struct frame_table *table);

/* The frames at a location, outermost first: at least one. They live as long as the table. */
const struct frame *frame_table_expand(struct frame_table *table, uint32_t location, size_t *count);

/* Ids are dense and count from 1. A function lives as long as the table. */
uint32_t frame_table_add_function(struct frame_table *table, const struct function *function);
const struct function *frame_table_function(const struct frame_table *table, uint32_t id);
uint32_t frame_table_function_count(const struct frame_table *table);

/* By name, then module and kind: the order of things that weigh the same. */
int function_compare(const struct function *left, const struct function *right);
