/*
 * Finds the files that a profile names: in the profile itself, under --source-path, or where they
 * were built. A binary chooses those paths, so a file is read only if the binary's owner and all
 * who ran it could read it too. A saved profile can claim any owner: outside --source-path, it
 * gets only what anyone may read.
 */
#pragma once

#include "client/analysis/saved-source.h"

#define BINARY_MAX_BYTES ((size_t)1 << 30)

/* Borrows `view` and `folders`, which ends in NULL or is NULL. */
struct source_finder *source_finder_new(const struct view *view, char **folders);
void source_finder_free(struct source_finder *finder);
DEFINE_SCOPED(source_finder, source_finder_free)

/* Never NULL: see its `problem`. It lives as long as the finder. */
const struct source_lines *source_finder_find(struct source_finder *finder,
                                              const struct file_heat *file);

/* The function with the source of each of its files. It borrows from `finder` and `function`. */
struct listing *source_finder_list(struct source_finder *finder,
                                   const struct function_heat *function);

/* The file that is now at a module's path, or under the folders: it may be another build. */
GBytes *source_finder_read_binary(struct source_finder *finder, uint32_t module, GError **error);
