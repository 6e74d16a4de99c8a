/*
 * One file that may name a module, with all that a worker has said about it. The answers are cached
 * under that file's version, never under a build-id alone. They are used again only after the same
 * checks of access, and only while the same debug files are found for it.
 */
#pragma once

#include "client/names/file-search.h"

/* What every source shares. */
struct source_context {
    struct cache_folder *cache;
    struct worker_starter *starter;
    struct waiter *waiter;
    int64_t deadline_ns; /* for workers */
};

/* Reads the cache, and starts no worker. `key` tells apart the file's version, and the settings
 * that decide which debug files are found. Takes ownership of `fd`. Borrows `context`. */
struct name_source *name_source_new(struct source_context *context,
                                    const struct file_search *search, const char *key,
                                    const char *path, int fd);
/* Writes the cache. */
void name_source_free(struct name_source *source);

/* The errors of the next two functions are those of worker_session_call(). */

/* Returns the worker's first reply, which lives as long as the source. */
const Profd__WorkerReply *name_source_describe(struct name_source *source, GError **error);

/* Gets an answer for each of the addresses. After an error, some may have one. */
bool name_source_ask(struct name_source *source, const struct file_search *search,
                     const uint64_t *addresses, size_t count, GError **error);

/* Returns the answer, for profd__worker_symbol_info__free_unpacked(), or NULL. */
Profd__WorkerSymbolInfo *name_source_answer(const struct name_source *source, uint64_t address);

/* A worker looks for debug files when it is first asked. The functions below say what it found. */
bool name_source_was_asked(const struct name_source *source);
bool name_source_has_read_dwarf(const struct name_source *source);
bool name_source_has_debug_file(const struct name_source *source);
/* Adds the build-ids (char *, copied) for which no file was found. */
void name_source_list_missing(const struct name_source *source, GPtrArray *build_ids);

/* Returns a private mapping of the file, or NULL. */
GBytes *name_source_map(const struct name_source *source);

/* Ends the worker, if there is one. A later question starts another. */
void name_source_rest(struct name_source *source);
bool name_source_has_worker(const struct name_source *source);
