/*
 * Guesses from /proc which file's code a mapping may be a copy of. The file's own mapping is gone
 * by then, but its data still lies just above, and the kernel knows where a program's code is.
 */
#pragma once

#include "daemon/os/procfs/maps.h"

/* `mappings` is the array of executable mappings, which the caller fills. */
struct neighbour_search *neighbour_search_new(GArray *mappings);
void neighbour_search_free(struct neighbour_search *search);

/* Call it for every mapping, lowest first, after appending an executable one to the array. */
void neighbour_search_add(struct neighbour_search *search, const struct procfs_mapping *mapping);
/* Call it last. `tid` is a live thread of the process. May block. */
void neighbour_search_add_program(struct neighbour_search *search, uint32_t tid);
