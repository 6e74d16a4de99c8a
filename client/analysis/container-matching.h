/*
 * Names the containers of two profiles for a diff. A deploy replaces containers by ones with other
 * ids and often other host names. So if the containers of a workload differ between the sides, they
 * all take the workload's name, and are compared as one. Any other container is paired by its id.
 */
#pragma once

#include "common/stream/dictionary.h"

/* Adds the names that screens show to the dictionaries, which must outlive the result. */
struct container_matching *container_matching_new(struct dictionary *old, struct dictionary *new);
void container_matching_free(struct container_matching *matching);

/* Returns the name that both sides share, for a name from container_names_new(). Any other text is
 * returned as it is. */
const char *container_matching_name(const struct container_matching *matching, bool is_new,
                                    const char *shown);
