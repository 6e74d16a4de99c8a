/*
 * A location is one address in one module. It caches both the unwind rule and the name of that
 * address, so that each frame of a sample costs one lookup.
 */
#pragma once

#include "common/stream/dictionary.h"

struct module;
struct unwind_rule;

/* The fields mean what they do in struct function_entry. A string is NULL when it is unknown. */
struct named_function {
    const char *name;
    const char *signature;
    bool is_public;
    const char *file;
    uint64_t address;
    uint32_t size;
    uint32_t line;
    uint32_t line_count;
    enum debug_info debug_info;
};

struct named_frame {
    const struct named_function *function;
    const char *file;
    uint32_t line;
};

/* The function that holds an address, followed by those inlined there. An address that could not
 * be named has one frame, whose function is all zeros. */
struct symbol_info {
    size_t count;
    struct named_frame frames[];
};

/* A location stays valid while its module has a reference, up to the next
 * symbolizer_evict_locations(). */
struct location {
    struct module *module;
    uint64_t offset;
    const struct unwind_rule *rule;        /* NULL until it is fetched; always NULL in the kernel */
    const struct symbol_info *symbol_info; /* NULL until it is fetched */
    bool awaits_lines;   /* `symbol_info` has only a symbol, and source lines will follow */
    uint8_t idle_rounds; /* how many rounds of eviction have passed since it was last used */
    /* The pipeline caches the location's dictionary ids here, which saves a second lookup for each
     * frame. This is zeroed when the location is renamed, or its name is looked up again. */
    uint32_t user_data[4];
};

/* Marks the location as in use, so that the next round of eviction does not count it as idle. */
static inline void location_touch(struct location *location)
{
    location->idle_rounds = 0;
}
