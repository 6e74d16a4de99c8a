/*
 * Finds the files that may name one module. A profile and a binary can claim any path and any
 * build-id. So a file is opened only under the rule in readers.h, and a file that is found by a
 * path must belong to the module's owner, or to root if it is a debug file. Nothing here reads a
 * file: a worker checks each one's build-id.
 */
#pragma once

#include "client/model/profile.h"
#include "client/names/downloads.h"
#include "client/names/folder-index.h"

enum place {
    PLACE_OWN_PATH,
    PLACE_BUILD_ID, /* in DEBUG_DIRECTORY */
    PLACE_LINKED,   /* where a file says that its debug file is */
    PLACE_KERNEL,   /* where the debug file of any installed kernel is */
    PLACE_FOLDER,   /* under a --debug-dir */
    PLACE_DOWNLOAD,
};

struct candidate {
    enum place place;
    char *path;
    const char *folder;   /* the --debug-dir that vouches for it, or NULL */
    enum fetch_kind kind; /* for PLACE_DOWNLOAD */
};

/* What the searches for all modules share. */
struct search_state {
    GHashTable *fuse_mounts; /* only a --debug-dir may be on one */
    /* A file system has hung, so only files under a --debug-dir and downloads are tried. */
    bool is_stuck;
    bool has_tried_folder; /* a file under a --debug-dir has been a candidate */
};

/* All of it is borrowed. */
struct file_search {
    const struct profile *profile;
    uint32_t module;
    const GArray *runner_uids;
    const struct folder_index *folders;
    struct downloads *downloads; /* NULL without servers */
    struct search_state *state;
};

/* Lists the files (struct candidate) that may have the module's build-id, its binary first. */
GArray *file_search_list(const struct file_search *search);

/* Lists the answers to a worker's query about the file at `asking_path`. */
GArray *file_search_list_for_query(const struct file_search *search, enum debug_file_kind kind,
                                   const char *name, const char *asking_path);

struct opened_candidate {
    int fd;
    char *version; /* see cache_file_version() */
    int64_t modified_ns;
};
void opened_candidate_clear(struct opened_candidate *opened);

/* An error's code is ENOENT if there is no such file. Its message omits the path. */
bool file_search_open(const struct file_search *search, const struct candidate *candidate,
                      struct opened_candidate *opened, GError **error);
