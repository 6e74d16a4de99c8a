/*
 * Finds the file behind a mapping, even if the process has ended or the path now leads elsewhere.
 */
#pragma once

#include "daemon/modules/files/file-mapper.h"
#include "daemon/os/path-fd.h"

struct mapped_file {
    const char *path; /* as the kernel gave it, perhaps with " (deleted)" */
    uint64_t device;  /* the mapping's device, or 0 to match by the stat numbers alone */
    uint64_t inode;
    uint64_t inode_generation;
    /* The numbers that stat() gave for the file earlier, or 0. A device of 0 matches any device. */
    uint64_t stat_device;
    uint64_t stat_inode;
    struct file_mapper mapper;
};

struct found_file {
    int path_fd;
    struct file_version version;
    uint32_t task; /* the task through which the file was found; 0 for the daemon */
    /* The file's link in /proc/PID/map_files, which exists while the file is mapped, or "". */
    char link[80];
};

/* Finds the exact file that was mapped. The caller closes the path fd. May block. */
bool mapped_file_find(const struct mapped_file *file, struct found_file *found);

/* Returns a path fd of the root of the mapper's first live task, and sets *task. Returns -1 if that
 * root is the daemon's, or no task is alive. May block. */
int file_mapper_find_root(const struct file_mapper *mapper, uint32_t *task);

/* Returns the path without " (deleted)". The caller frees it. */
char *mapped_file_plain_path(const struct mapped_file *file);

/* True if the mapping is known to have been made before `unix_ns`. A time in the future only shows
 * that clocks disagree, so it gives false. */
bool file_mapper_mapped_before(const struct file_mapper *mapper, int64_t unix_ns);
