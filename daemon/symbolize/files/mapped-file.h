/* Finds the file behind a mapping, whose process may be gone and whose path may lead elsewhere. */
#pragma once

#include "daemon/symbolize/files/pin.h"

struct mapped_file {
    const char *path; /* as the kernel gave it, perhaps with " (deleted)" */
    uint64_t start;   /* of the mapping, for /proc/PID/map_files */
    uint64_t end;
    uint64_t device; /* makedev() of what the kernel gave */
    uint64_t inode;
    uint64_t inode_generation;
    uint64_t subvolume; /* the file table's, to tell apart files that are alike in all the above */
    int64_t mapped_ns;  /* since boot; 0 when it was found in /proc/PID/maps */
    uint32_t pid;
    uint32_t tid; /* a thread that was alive: the main one may have exited */
    uint32_t parent_pid;
    uint32_t uid; /* the process's, or UID_UNKNOWN */
};

/* Returns a pin of the very file that was mapped, or -1. May block. */
int mapped_file_pin(const struct mapped_file *file, struct file_stamp *stamp);

/* False when that is certain without touching the file. */
bool mapped_file_may_be_on_btrfs(const struct mapped_file *file);
/* The device that stat gives for its path, or 0 if that leads to another inode number or the
 * kernel's caches cannot say. */
uint64_t mapped_file_subvolume(const struct mapped_file *file);

/* Returns a pin of the process's root, or of its parent's; -1 when that is ours. May block. */
int mapped_file_pin_root(const struct mapped_file *file);

/* The path without " (deleted)". The caller frees it. */
char *mapped_file_plain_path(const struct mapped_file *file);

/* Whether the mapping is known to have been made before that time. A time in the future says only
 * that clocks disagree. */
bool mapped_file_is_older(const struct mapped_file *file, int64_t unix_ns);
