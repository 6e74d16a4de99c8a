/* Hashes and copies the bytes of files. The daemon never parses these bytes. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct byte_range {
    uint64_t start;
    uint64_t end;
};

/* Widens an array of struct byte_range to whole pages, cuts it off at `file_bytes`, sorts it and
 * merges its overlaps. Returns the memory that a copy of the ranges takes. */
uint64_t content_normalize_ranges(GArray *ranges, uint64_t file_bytes);

/* The remaining functions may block. */

/* Returns a hash of the file's first page, where linkers put the layout and the build-id. */
uint64_t content_fingerprint(int fd);

/* Copies `ranges` of the file to a sealed memfd, which has zeros elsewhere. Returns the memfd, or
 * -1. Fails with ETIME after a second. `guard` is "", or the file's link in /proc/PID/map_files.
 * The copy fails as soon as that link disappears, so that it does not keep a mount busy after the
 * process has ended. */
int content_copy(int fd, uint64_t file_bytes, const GArray *ranges, const char *guard);
/* Like content_copy(), for the whole of the file behind a path fd. */
int content_copy_whole(int path_fd, uint64_t file_bytes);
/* Copies the daemon's own vDSO, which is the same in every 64-bit process, to a sealed memfd. */
int content_copy_vdso(void);
