/* A file that appears whole or not at all: it is written under another name, and then renamed.
 * An error's code is its errno, and its message advises -o. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

#include "common/scoped.h"

/* Whether `path` could be written now. It leaves nothing on the disk. */
bool atomic_file_check(const char *path, GError **error);

/*
 * A device or a pipe is written directly. With a `backup_path`, whatever has the name `path` is
 * moved there in the end; without one, a symbolic link is followed. Ctrl-C waits until the file is
 * freed.
 */
struct atomic_file *atomic_file_open(const char *path, const char *backup_path, GError **error);
FILE *atomic_file_stream(const struct atomic_file *file);

/* Fails if any write did. */
bool atomic_file_commit(struct atomic_file *file, GError **error);

/* Removes what was not committed. */
void atomic_file_free(struct atomic_file *file);
DEFINE_SCOPED(atomic_file, atomic_file_free)
