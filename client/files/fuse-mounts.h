/* Keeps a path from leading onto a FUSE mount. Once a FUSE server has taken a request, the kernel
 * waits for its answer even to end the process, so a time limit does not help. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Returns the set of FUSE mount points. */
GHashTable *fuse_mounts_list(void);

/* True if resolving `path` would enter one of them. It can block on any other file system. */
bool fuse_mounts_are_entered(GHashTable *mounts, const char *path);
