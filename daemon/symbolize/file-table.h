/*
 * The binaries that are files. A mapping says only which inode it is of, and an inode's content
 * can change, so each file is pinned and its stamp compared whenever it is mapped again: one system
 * call for a file that is known.
 */
#pragma once

#include "daemon/symbolize/background.h"
#include "daemon/symbolize/binary-set.h"
#include "daemon/symbolize/files/debug-search.h"
#include "daemon/symbolize/files/mapped-file.h"

struct file_table *file_table_new(struct binary_set *set, struct background *background);
/* After its binaries. */
void file_table_free(struct file_table *table);

/* Each returns a new reference. */
struct binary *file_table_map(struct file_table *table, const struct mapped_file *reported);
struct binary *file_table_add_vdso(struct file_table *table);

/* Takes `fd`, which is -1 when there is no such file to be had. `stamp` comes with a binary's. */
typedef void file_opened(void *context, int fd, const struct file_stamp *stamp);

/* The caller holds `binary` until `done` is called, which is later, from the loop. */
void file_open(struct binary *binary, file_opened *done, void *context);
void file_open_debug(struct binary *binary, enum debug_file_kind kind, const char *name,
                     unsigned index, file_opened *done, void *context);

/* Closes what those gave, off the loop, and sets *fd to -1. */
void file_close(struct binary *binary, int *fd);

/* Whether what was opened with `stamp` may have been written to since. */
bool file_has_changed(const struct binary *binary, const struct file_stamp *stamp);
