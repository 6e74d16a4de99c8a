/* Puts each thread of a profile in one of the groups of --by. A group is known by its name. */
#pragma once

#include "client/filter/grouping.h"
#include "client/model/profile.h"

/* Returns, for each dictionary thread, the string id of its group's name. Adds those strings to the
 * profile's dictionary. The caller frees the array. */
uint32_t *thread_groups_new(const struct profile *profile, enum grouping by);

/* Like thread_groups_new(), for each dictionary process. `by` must not be a grouping of threads. */
uint32_t *process_groups_new(const struct profile *profile, enum grouping by);

/* Returns the innermost service or scope in a cgroup's path, or "". The caller frees it. */
char *cgroup_unit(const char *cgroup);
