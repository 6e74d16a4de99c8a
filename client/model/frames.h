/* What a location is called. A dictionary has an entry for each build and each inlined copy of a
 * function, and these ids have one for the function. */
#pragma once

#include <glib.h>

#include "client/filter/function.h"
#include "common/stream/dictionary.h"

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

/* Ids are dense, count from 1, and are given to functions as they are met. A function lives as long
 * as the table. */
const struct function *frame_table_function(const struct frame_table *table, uint32_t id);
uint32_t frame_table_function_count(const struct frame_table *table);

/* For what has only a name, a module and a kind. Borrows `module`. */
uint32_t frame_table_add_name(struct frame_table *table, const char *name, const char *module,
                              enum function_kind kind);

/* const struct function *: all the profile's code that has a name, whether it was met or not. */
const GPtrArray *frame_table_named_code(const struct frame_table *table);
