/*
 * Folds a runtime's own frames out of the stacks that have a script's frame. A folded stack is an
 * ordinary stack of the dictionary, so totals, patterns and exports need no special case. Samples
 * keep their stacks, so a saved profile has every frame.
 */
#pragma once

#include "common/stream/dictionary.h"

/*
 * Returns the folded form of each stack, indexed by stack id, or NULL if the dictionary has no
 * script. The caller frees the array. A runtime's frames that collect garbage become one frame,
 * "[garbage collection]".
 *
 * This adds the folded stacks to the dictionary. Folding them again changes nothing, so a
 * dictionary that is folded for each new view grows only with its stream.
 */
uint32_t *runtime_folding_map(struct dictionary *dictionary);
