/*
 * Folds a runtime's own frames out of stacks. A folded stack is an ordinary stack of the
 * dictionary, so totals, patterns and exports need no special case. Samples keep their stacks, so a
 * saved profile has every frame.
 *
 * A stack is folded if it has a script's frame, or an activity of a runtime that has its own
 * threads. The frames of an activity become one frame, such as "[garbage collection]" or
 * "JSON.parse". A host's frames stay only after the innermost script, for which they then work.
 */
#pragma once

#include <glib.h>

#include "common/stream/dictionary.h"

struct runtime_folding {
    uint32_t *stacks; /* the folded form of each stack, indexed by stack id */
    /* The names of the host's functions that some stack has lost, as the dictionary's pointers. */
    GHashTable *host_names;
};

/*
 * Returns NULL if the dictionary has nothing to fold.
 *
 * This adds the folded stacks to the dictionary. Folding them again changes nothing, so a
 * dictionary that is folded for each new view grows only with its stream.
 */
struct runtime_folding *runtime_folding_new(struct dictionary *dictionary);
void runtime_folding_free(struct runtime_folding *folding);
