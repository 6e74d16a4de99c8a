/* Writes a file atomically: the data goes to a temporary file, which is then renamed. On failure,
 * the GError's code is the errno, and its message suggests -o. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

#include "common/scoped.h"

/* Checks that `path` can be written now, without leaving anything on disk. */
bool atomic_file_check(const char *path, GError **error);

/*
 * Opens a temporary file beside `path`. A device or a pipe is written directly instead. If
 * `backup_path` is given, atomic_file_commit() first renames any existing `path` to it. Otherwise a
 * symbolic link at `path` is followed. Ctrl-C is blocked until atomic_file_free(), so that no
 * temporary file is left behind.
 */
struct atomic_file *atomic_file_open(const char *path, const char *backup_path, GError **error);
FILE *atomic_file_stream(const struct atomic_file *file);

/* Renames the temporary file to its final name. Fails if any earlier write failed. */
bool atomic_file_commit(struct atomic_file *file, GError **error);

/* Deletes the temporary file, unless it was committed. */
void atomic_file_free(struct atomic_file *file);
DEFINE_SCOPED(atomic_file, atomic_file_free)
