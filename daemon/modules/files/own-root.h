/*
 * "Own root" is the mount that the daemon has as its root folder.
 *
 * A descriptor keeps its mount alive: umount then fails, and a lazy unmount or the end of a
 * namespace leaves the file system unflushed. So the daemon keeps descriptors only on its own root,
 * which is never unmounted. A process may reach a file through another mount although the file is
 * also on the own root. These functions find it there. All of them may block.
 */
#pragma once

#include "daemon/modules/files/mapped-file.h"

/* Returns the device that mappings report for files on the own root, or 0 if it is unknown. */
uint64_t own_root_device(void);

/* True if the process has the same root folder as the daemon, even through another mount. */
bool own_root_is_root_of(const struct file_mapper *mapper);

/* Returns a new path fd of the same file or folder on the own root. Returns -1 if the file is
 * deleted or on another file system. */
int own_root_find(int path_fd);

/* For a file on an overlay, returns a path fd of the same file in its layer, or -1. `path` is the
 * path as the process sees it, and `fingerprint` comes from content_fingerprint(). */
int own_root_find_in_layer(const struct found_file *found, const char *path, uint64_t fingerprint);

/* If the root of `task` is an overlay, returns a path fd of the layer that gets new files.
 * Otherwise returns -1. */
int own_root_find_upper_layer(uint32_t task, int root_fd);
