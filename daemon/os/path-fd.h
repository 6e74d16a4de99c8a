/*
 * A path fd is an O_PATH descriptor. It keeps a deleted file alive and its inode number taken, yet
 * opens no device or FIFO, and closing it, at exec or exit too, waits for no FUSE server.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct file_version {
    uint64_t device;
    uint64_t inode;
    uint64_t size;
    int64_t modified_ns; /* Unix time, as is the next */
    int64_t changed_ns;
    uint32_t owner_uid;
    uint32_t mode;
    uint32_t link_count; /* 0 once it is deleted */
};

/* The magic number of its file system, or 0. May block. */
uint64_t path_fd_file_system(int path_fd);

/* These may block. Each returns a descriptor or -1. */
int path_fd_of_own_root(void);
/* Neither symbolic links nor ".." lead out of `root_fd`. `flags` is 0 or O_NOFOLLOW. */
int path_fd_open_in_root(int root_fd, const char *path, int flags);
/* For reading. The caller has seen that it is a regular file. */
int path_fd_reopen(int path_fd);

/* These do not block. The first gives the kernel's cached attributes, and is false unless it is a
 * regular file. */
bool path_fd_version(int path_fd, struct file_version *version);
bool path_fd_is_deleted(int path_fd);
/* 0 when unknown. */
uint64_t path_fd_mount_id(int path_fd);
bool path_fd_is_own_root(int root_fd);
/* -1 for -1. */
int path_fd_duplicate(int path_fd);

bool file_version_equal(const struct file_version *a, const struct file_version *b);
