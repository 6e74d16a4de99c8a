/* A code object as the daemon keeps it: a function's names, and a location for each of its lines
 * that has been sampled. */
#pragma once

#include "daemon/capture/user-state.h"
#include "daemon/modules/module.h"
#include "daemon/runtimes/python/line-table.h"

struct python_code {
    /* The code's source file. It is in no module set: its locations are named as they are made, and
     * live as long as the code. */
    struct module module;
    struct named_function function;
    size_t range_count;
    struct line_range *ranges;
    struct location **locations; /* one for each range; NULL until it is sampled */
    size_t bytes;

    /* These belong to the code store. */
    struct python_code_store *store;
    unsigned references;
    uint32_t hash;
};

/* `content` is a struct python_code_record with its texts, from a process of the user `uid`. Sets
 * *id. Returns NULL if the record is malformed, or lacks the code's name or file. */
struct python_code *python_code_new(const struct runtime_section *content, uint32_t uid,
                                    uint64_t *id);
void python_code_free(struct python_code *code);

/* Whether the two would give the same frames. */
bool python_code_equal(const struct python_code *left, const struct python_code *right);

/* Returns the location of the line that holds `position`. A new location adds to `bytes`. */
struct location *python_code_location(struct python_code *code, int64_t position);
/* An upper bound on `bytes`, however many lines are sampled. */
size_t python_code_max_bytes(const struct python_code *code);

/* Returns a location that has its name already. Free it with g_free(). */
struct location *python_location_new(struct module *module, const struct named_function *function,
                                     uint32_t line);
