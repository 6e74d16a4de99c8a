/* Lists the ELF files in and under each --debug-dir, by build-id and by name. */
#pragma once

#include "client/names/cache-folder.h"
#include "client/names/worker-session.h"

#define FOLDER_MAX_ENTRIES 200000

struct folder_file {
    char *path;
    const char *folder; /* NULL for a symbolic link, which may lead anywhere */
    char *version;      /* see cache_file_version() */
    char *build_id;     /* "" if it has none; NULL if the file has not been read */
    off_t bytes;
};

/* Walks the folders, and reads no file. Borrows `folders` (char *). */
struct folder_index *folder_index_new(const GPtrArray *folders);
void folder_index_free(struct folder_index *index);

/* Has a worker read the build-id of each file that is new to the cache. Returns false if it was
 * stopped; another call goes on from there. */
bool folder_index_identify(struct folder_index *index, struct cache_folder *cache,
                           struct worker_starter *starter, struct waiter *waiter,
                           int64_t deadline_ns);

/* These return struct folder_file, or NULL for none. */
const GPtrArray *folder_index_by_build_id(const struct folder_index *index, const char *build_id);
const GPtrArray *folder_index_by_name(const struct folder_index *index, const char *name);

/* Returns a folder that had more than FOLDER_MAX_ENTRIES, or NULL. */
const char *folder_index_cut_short(const struct folder_index *index);
/* Returns a file or folder that the user may not read, or NULL. */
const char *folder_index_unreadable(const struct folder_index *index);
