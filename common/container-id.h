/*
 * How a container's id is made, shown and typed.
 *
 * An id is the runtime's own: 64 hexadecimal digits, or a name. Whoever may make cgroups can copy
 * it, and two runtimes may use one name. So such an id ends in a tag, "@" and a hash of its
 * cgroup's path, which is shown only where it tells two containers apart. A container that has no
 * cgroup gets a hexadecimal id from its PID namespace.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CONTAINER_ID_DIGITS 64
/* What screens show, and --container takes, for the processes outside containers. */
#define CONTAINER_NONE "[host]"

/* These return a new string. */
char *container_id_with_tag(const char *id, const char *path, size_t path_bytes);
/* The kernel soon gives a namespace's inode to another, so the id depends on its first process. */
char *container_id_of_namespace(uint32_t inode, uint32_t init_pid, int64_t init_start_ns);
/* Returns the id as its runtime knows it. */
char *container_id_without_tag(const char *id);
/* Drops the tag, and cuts a hexadecimal id to 12 digits, as `docker ps` does. */
char *container_id_shorten(const char *id);
/* Like container_id_shorten(), but keeps the tag. */
char *container_id_shorten_with_tag(const char *id);

/* True if `typed` is one of the forms above, or at least four first digits of a hexadecimal id. */
bool container_id_is_typed_as(const char *id, const char *typed);
