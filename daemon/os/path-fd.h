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
    uint32_t link_count; /* 0 once it is deleted */
};

/* The magic number of its file system, or 0. May block. */
uint64_t pin_file_system(int pin_fd);

/* These may block. Each returns a descriptor or -1. */
int pin_process_root(uint32_t pid);
int pin_own_root(void);
/* Neither symbolic links nor ".." lead out of `root_fd`. `flags` is 0 or O_NOFOLLOW. */
int pin_in_root(int root_fd, const char *path, int flags);
/* For reading. The caller has seen that it is a regular file. */
int pin_open(int pin_fd);

/* These do not block. The first gives the kernel's cached attributes, and is false unless it is a
 * regular file. */
bool pin_stamp(int pin_fd, struct file_stamp *stamp);
bool pin_is_deleted(int pin_fd);
/* 0 when unknown. */
uint64_t pin_mount_id(int pin_fd);
bool pin_is_own_root(int root_fd);
/* -1 for -1. */
int pin_duplicate(int pin_fd);

bool file_stamp_equal(const struct file_stamp *a, const struct file_stamp *b);
