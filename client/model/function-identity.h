/*
 * Decides which functions with the same name and module are the same function, and gives the others
 * distinct labels. One function occurs many times: out of line and inlined, with only a symbol and
 * with debug information, and in each build of its module.
 */
#pragma once

#include <glib.h>

#include "client/filter/function.h"

struct function_occurrence {
    struct function function; /* what this occurrence tells about the function */
    /* Any number that is equal for all occurrences in one build. A script has no builds, and its
     * entries are different functions if this number differs. */
    uint64_t build;
};

enum occurrence_source {
    /* The occurrences are dictionary entries. One build can have several entries for a function. */
    OCCURRENCES_OF_ENTRIES,
    /* The occurrences are the functions of the two profiles in a diff, and each profile counts as
     * one build, 0 or 1. Functions of one name that cannot be paired one to one are merged into
     * one, because a function that only one profile has would look like a change. */
    OCCURRENCES_OF_PROFILES,
};

/* Borrows the strings in `occurrences` (struct function_occurrence). */
struct function_identities *function_identities_new(const GArray *occurrences,
                                                    enum occurrence_source source);
void function_identities_free(struct function_identities *identities);

/* Returns the function that the occurrence at `index` belongs to. The file and line come from the
 * build with the highest number. */
const struct function *function_identities_function(const struct function_identities *identities,
                                                    guint index);

/* Returns each distinct function once (const struct function *). */
const GPtrArray *function_identities_functions(const struct function_identities *identities);
