/* Finds the file behind a mapping, whose process may be gone and whose path may lead elsewhere. */
#pragma once

#include "daemon/modules/files/file-mapper.h"
#include "daemon/os/path-fd.h"

struct mapped_file {
    const char *path; /* as the kernel gave it, perhaps with " (deleted)" */
    uint64_t device;  /* makedev() of what the kernel gave; 0 to go by the stat numbers alone */
    uint64_t inode;
    uint64_t inode_generation;
    /* What stat has given for the file before, or 0. A device of 0 matches any. */
    uint64_t stat_device;
    uint64_t stat_inode;
    struct file_mapper mapper;
};

struct found_file {
    int path_fd;
    struct file_version version;
    uint32_t task; /* through which it was found; 0 for our own root */
    char link[80]; /* in /proc/PID/map_files: it exists while the file is mapped. Or "" */
};

/* Finds the very file that was mapped. The caller closes the path fd. May block. */
bool mapped_file_find(const struct mapped_file *file, struct found_file *found);

/* Returns a path fd of the root of the first task that lives; -1 when that is ours. May block. */
int file_mapper_find_root(const struct file_mapper *mapper, uint32_t *task);

/* The path without " (deleted)". The caller frees it. */
char *mapped_file_plain_path(const struct mapped_file *file);

/* Whether the mapping is known to have been made before that time. A time in the future says only
 * that clocks disagree. */
bool file_mapper_is_older(const struct file_mapper *mapper, int64_t unix_ns);
