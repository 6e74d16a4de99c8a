/*
 * Finds the source files and binaries that a profile names: in the profile itself, under
 * --source-path, or at their original paths.
 *
 * The profiled binary chooses those paths, so a file is read only if the binary's owner and every
 * user who ran it could also read it. A saved profile can claim any owner, so outside --source-path
 * it gets only files that everyone may read. A script's original path is followed only in the
 * files that its process saw: see script-root.h. Java's source has no original path, and is found
 * by its package; without --source-path, the working directory counts as one for it.
 */
#pragma once

#include "client/analysis/saved-source.h"

#define BINARY_MAX_BYTES ((size_t)1 << 30)

/* Borrows `view` and `folders`. `folders` lists the --source-path folders and ends in NULL, or is
 * NULL itself. */
struct source_finder *source_finder_new(const struct view *view, char **folders);
void source_finder_free(struct source_finder *finder);
DEFINE_SCOPED(source_finder, source_finder_free)

/* Never returns NULL: if the file was not read, the result's `problem` says why. The result lives
 * as long as the finder. */
const struct source_lines *source_finder_find(struct source_finder *finder,
                                              const struct file_heat *file);

/* Returns the function's listing, with the source of each of its files. The listing borrows from
 * `finder` and `function`. */
struct listing *source_finder_list(struct source_finder *finder,
                                   const struct function_heat *function);

/* Reads the module's file from a --source-path folder, or else from its original path. The file
 * found there may be a different build from the one that ran. */
GBytes *source_finder_read_binary(struct source_finder *finder, uint32_t module, GError **error);
