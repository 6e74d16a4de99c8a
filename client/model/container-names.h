/*
 * Names the containers of a profile. No two get the same name, and --container takes each name for
 * the whole of that container's life.
 *
 * A container is shown by its host name: "web". Without one it is shown by its short id. It is
 * shown by both, "web (3f2a1b9c0d12)", if it shares the host name, has had another, or has one that
 * could pass for something else.
 */
#pragma once

#include "common/stream/dictionary.h"

/* Returns, for each dictionary process, the string id of its container's name, or 0 outside
 * containers. Adds those strings to the dictionary. The caller frees the array. */
uint32_t *container_names_new(struct dictionary *dictionary);

/* False if the name is empty or has unusual characters. The kernel takes any bytes as a host name,
 * such as "[host]" or "web (3f2a1b9c0d12)". */
bool host_name_is_ordinary(const char *host_name);
