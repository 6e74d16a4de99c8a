/* Expands dictionary locations to frames, and gives each function one id. The dictionary has a
 * separate entry for each build and each inlined copy of a function. This table merges those
 * entries. */
#pragma once

#include <glib.h>

#include "client/filter/function.h"
#include "common/stream/dictionary.h"

/* One frame of a stack. `function` is an id in the frame table. The other ids are the dictionary's,
 * and are 0 for a pseudo-function. */
struct frame {
    uint32_t function;
    uint32_t location;
    uint32_t module; /* the location's, except that an inlined function of a script has its own */
    struct source_frame source;
    bool inlined;
    /* The previous frame holds this inlined one. False if --skip has removed all that do. */
    bool follows_holder;
};

/* Borrows `dictionary`, which must not change while the table exists. Without `with_inlined`, a
 * location has only the frame that holds its code. */
struct frame_table *frame_table_new(const struct dictionary *dictionary, bool with_inlined);
void frame_table_free(struct frame_table *table);

/* Returns the frames at a location, outermost first. There is always at least one. The frames live
 * as long as the table. */
const struct frame *frame_table_expand(struct frame_table *table, uint32_t location, size_t *count);

/* Ids are consecutive from 1, and are assigned on first use. A function lives as long as the
 * table. */
const struct function *frame_table_function(const struct frame_table *table, uint32_t id);
uint32_t frame_table_function_count(const struct frame_table *table);

/* Returns the id of a function that has only a name, a module and a kind, adding the function if it
 * is new. Borrows `module`. */
uint32_t frame_table_add_name(struct frame_table *table, const char *name, const char *module,
                              enum function_kind kind);

/* Adds the functions at a location that have a symbol to the set `code`, and gives them no ids. */
void frame_table_collect_code(const struct frame_table *table, uint32_t location, GHashTable *code);

/* Returns every function of the profile that has a symbol (const struct function *), including
 * those that have no id yet. */
const GPtrArray *frame_table_named_code(const struct frame_table *table);
