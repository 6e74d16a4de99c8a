/*
 * A path fd is a descriptor opened with O_PATH. It keeps a deleted file alive, and keeps its inode
 * number from being reused. Unlike an ordinary descriptor, it opens no device or FIFO, and closing
 * it never waits for a FUSE server, even at exec or exit.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The attributes that tell one state of a file from another. */
struct file_version {
    uint64_t device;
    uint64_t inode;
    uint64_t size;
    int64_t modified_ns; /* Unix time */
    int64_t changed_ns;  /* Unix time */
    uint32_t owner_uid;
    uint32_t mode;
    uint32_t link_count; /* 0 once the file is deleted */
};

/* Returns the magic number of the file's file system, or 0. May block. */
uint64_t path_fd_file_system(int path_fd);

/* The next three functions may block. Each returns a descriptor, or -1. */

/* Opens the daemon's root folder. */
int path_fd_of_own_root(void);
/* Resolves `path` so that neither symbolic links nor ".." lead out of `root_fd`. `flags` is 0 or
 * O_NOFOLLOW. */
int path_fd_open_in_root(int root_fd, const char *path, int flags);
/* Opens the file for reading. The caller must have checked that it is a regular file. */
int path_fd_reopen(int path_fd);

/* The remaining functions never block. */

/* Gets the attributes that the kernel has cached. Returns false unless it is a regular file. */
bool path_fd_version(int path_fd, struct file_version *version);
bool path_fd_is_deleted(int path_fd);
/* Returns 0 if the mount is unknown. */
uint64_t path_fd_mount_id(int path_fd);
bool path_fd_is_own_root(int root_fd);
/* Returns -1 if `path_fd` is -1. */
int path_fd_duplicate(int path_fd);

bool file_version_equal(const struct file_version *a, const struct file_version *b);
