/* How a container's id is shown and typed. */
#pragma once

#include <stdbool.h>

/* These two return a new string. A long hexadecimal id is cut to 12 digits, as `docker ps` does. */
char *container_id_shorten(const char *id);
/* Returns "web (3f2a1b9c0d12)". */
char *container_name_with_id(const char *host_name, const char *id);

/* True if the id is hexadecimal, and `typed` is at least four of its first digits. */
bool container_id_starts_with(const char *id, const char *typed);
