/* Finds a pattern of a selection that matches nothing, and the names that may have been meant. */
#pragma once

#include "common/selection.h"

struct selection_miss {
    const char *key; /* the pattern's flag, without dashes */
    char *pattern;
    GPtrArray *names; /* every name of that kind, once */
};

/* Tries each pattern alone on `processes`, an array of the dictionary's ids. A thread's pattern is
 * tried on all of the dictionary's threads. Returns NULL if every pattern matches something. */
struct selection_miss *selection_miss_find(const struct selection *selection,
                                           const struct dictionary *dictionary,
                                           const GArray *processes);
void selection_miss_free(struct selection_miss *miss);
DEFINE_SCOPED(selection_miss, selection_miss_free)
