/* What the daemon does with a module's bytes. It never interprets them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct byte_range {
    uint64_t start;
    uint64_t end;
};

/* Widens an array of struct byte_range to whole pages, cuts it at `file_bytes`, then sorts and
 * joins it. Returns the memory that a copy of it takes. */
uint64_t content_normalize_ranges(GArray *ranges, uint64_t file_bytes);

/* The rest may block. */

/* A hash of the first page, where linkers put the layout and the build-id. */
uint64_t content_fingerprint(int fd);

/* Each returns a sealed memfd, or -1. This one has zeros outside `ranges`. It gives up with
 * ETIME after a second, or as soon as the symbolic link `guard` is gone, unless that is "". */
int content_copy(int fd, uint64_t file_bytes, const GArray *ranges, const char *guard);
/* All of the file behind a path fd. */
int content_copy_whole(int path_fd, uint64_t file_bytes);
/* The daemon's own vDSO, which is that of every 64-bit process. */
int content_copy_vdso(void);
