/*
 * Finds the source files and binaries that a profile names: in the profile itself, under
 * --source-path, at their original paths, or on the debuginfod servers.
 *
 * The profiled binary chooses those paths, so a file is read only if the binary's owner and every
 * user who ran it could also read it. A saved profile can claim any owner, so outside --source-path
 * it gets only files that everyone may read. A script's original path is followed only in the
 * files that its process saw: see script-root.h. Java's source has no original path, and is found
 * by its package; without --source-path, the working directory counts as one for it.
 */
#pragma once

#include "client/analysis/saved-source.h"
#include "client/names/namer.h"

#define BINARY_MAX_BYTES ((size_t)1 << 30)

struct source_places {
    char **folders;      /* those of --source-path; ends in NULL, or is NULL itself */
    struct namer *namer; /* for the debuginfod servers, and for --debug-dir; may be NULL */
    bool skips_local_files;
};

/* Borrows `view`, and what `places` points to. */
struct source_finder *source_finder_new(const struct view *view, struct source_places places);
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

/* Gets the module's binary and debug file by their build-id. Failing that, it reads the file under
 * a --source-path folder or at the original path, which may be another build. */
bool source_finder_read_binary(struct source_finder *finder, uint32_t module,
                               struct module_files *files, GError **error);
