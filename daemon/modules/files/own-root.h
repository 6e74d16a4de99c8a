/*
 * A descriptor keeps its mount alive: umount then fails, and a lazy unmount or the end of a
 * namespace leaves the file system unflushed. So profd keeps descriptors only on its own root
 * mount, which nobody unmounts. These find a file there that a process reaches through another
 * mount. Everything may block.
 */
#pragma once

#include "daemon/modules/files/mapped-file.h"

/* The device that mappings give for files on our root; 0 if unknown. */
uint64_t own_root_device(void);

/* Whether the process sees the folder that we see as its root, through whichever mount. */
bool own_root_is_root_of(const struct file_mapper *mapper);

/* A new path fd, on our root mount, of the same file or folder. -1 if it is deleted or on another
 * file system. */
int own_root_find(int path_fd);

/* For a file on an overlay: a path fd of the same file in its layer, or -1. `path` is the
 * process's, and `fingerprint` is of the file's content. */
int own_root_find_in_layer(const struct found_file *found, const char *path, uint64_t fingerprint);

/* For the root of `task`, if that is an overlay: a path fd of the layer that gets new files, or -1.
 */
int own_root_find_upper_layer(uint32_t task, int root_fd);
