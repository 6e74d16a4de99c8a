/*
 * A pin is an O_PATH descriptor. It keeps a deleted file alive and its inode number taken, yet
 * opens no device or FIFO, and closing it, at exec or exit too, waits for no FUSE server.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct file_stamp {
    uint64_t device;
    uint64_t inode;
    uint64_t size;
    int64_t modified_ns; /* Unix time, as is the next */
    int64_t changed_ns;
    uint32_t owner_uid;
    uint32_t mode;
};

/* Whether stat and mappings give other devices for its files, by subvolume. May block. */
bool pin_is_on_btrfs(int pin_fd);
/* Whether it is on the mount that nobody unmounts. May block. */
bool pin_is_on_system_root(int pin_fd);

/* These may block. Each returns a descriptor or -1. */
int pin_process_root(uint32_t pid);
int pin_own_root(void);
/* Neither symbolic links nor ".." lead out of `root_fd`. `flags` is 0 or O_NOFOLLOW. */
int pin_in_root(int root_fd, const char *path, int flags);
/* For reading. The caller has seen that it is a regular file. */
int pin_open(int pin_fd);

/* What `path` leads to under the root of process `pid`, or ours for 0, if the kernel's caches can
 * say so. It waits for no file system, but some kernels make it wait while `pid` execs. */
bool pin_peek(uint32_t pid, const char *path, struct file_stamp *stamp);

/* These do not block. False unless it is a regular file; the kernel's cached attributes do. */
bool pin_stamp(int pin_fd, struct file_stamp *stamp);
bool pin_is_own_root(int root_fd);
/* -1 for -1. */
int pin_duplicate(int pin_fd);

bool file_stamp_equal(const struct file_stamp *a, const struct file_stamp *b);
