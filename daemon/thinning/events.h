/* Reduces the events of a level, except regions. */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/dictionary.h"

/* Removes the lifecycle events that segments repeat, and joins adjacent gaps. That loses nothing.
 */
void events_remove_repeats(GArray *events, const struct dictionary *dictionary);

/* Also sums each cell's losses and its pools' starts, keeps only a pool's latest load of each file,
 * and limits the marks in a cell. The marks that are left out are counted. */
void events_thin(GArray *events, struct dictionary *dictionary, int64_t cell_ns);
