/*
 * Decides which functions of one name and module are the same function, and labels those that are
 * not. One function is seen many times: out of line and inlined, by its symbol alone and with debug
 * information, and in each build of its module.
 */
#pragma once

#include <glib.h>

#include "client/filter/function.h"

struct sighting {
    struct function function; /* what is known of it here */
    uint64_t build;           /* any number that the sightings of one build share */
};

enum namesakes_source {
    /* The dictionary's entries, of which one build has several for a function. */
    NAMESAKES_OF_ENTRIES,
    /* Two profiles' functions, each profile as one build. Those that cannot be paired one to one
     * are joined, since a row that only one side has would read as a change. */
    NAMESAKES_OF_PROFILES,
};

/* Borrows the strings of `sightings` (struct sighting). */
struct namesakes *namesakes_new(const GArray *sightings, enum namesakes_source source);
void namesakes_free(struct namesakes *namesakes);

/* The function of the sighting at `index`. It has the file and line of its highest build. */
const struct function *namesakes_function(const struct namesakes *namesakes, guint index);

/* const struct function *: each function once. */
const GPtrArray *namesakes_functions(const struct namesakes *namesakes);
