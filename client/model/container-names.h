/* Names the containers of a profile. A container is shown by its host name, with its short id if it
 * has no host name or shares it with another container of the profile. */
#pragma once

#include "common/stream/dictionary.h"

/* Returns, for each dictionary process, the string id of its container's name, or 0 outside
 * containers. Adds those strings to the dictionary. The caller frees the array. */
uint32_t *container_names_new(struct dictionary *dictionary);
