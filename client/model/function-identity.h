/*
 * Decides which functions of one name and module are the same function, and labels those that are
 * not. One function is seen many times: out of line and inlined, by its symbol alone and with debug
 * information, and in each build of its module.
 */
#pragma once

#include <glib.h>

#include "client/filter/function.h"

struct function_occurrence {
    struct function function; /* what is known of it here */
    uint64_t build;           /* any number that the sightings of one build share */
};

enum occurrence_source {
    /* The dictionary's entries, of which one build has several for a function. */
    OCCURRENCES_OF_ENTRIES,
    /* Two profiles' functions, each profile as one build. Those that cannot be paired one to one
     * are joined, since a row that only one side has would read as a change. */
    OCCURRENCES_OF_PROFILES,
};

/* Borrows the strings of `sightings` (struct function_occurrence). */
struct function_identities *function_identities_new(const GArray *occurrences,
                                                    enum occurrence_source source);
void function_identities_free(struct function_identities *identities);

/* The function of the sighting at `index`. It has the file and line of its highest build. */
const struct function *function_identities_function(const struct function_identities *identities,
                                                    guint index);

/* const struct function *: each function once. */
const GPtrArray *function_identities_functions(const struct function_identities *identities);
