/* Finds separate debug files. Their names come from an untrusted module, and may point anywhere. */
#pragma once

#include <stdint.h>

#include "worker/protocol/debug-file.h"

#define DEBUG_CANDIDATES_MAX 8

struct debug_search {
    enum debug_file_kind kind;
    char *name;
    unsigned index;
    char *module_path;
    uint32_t owner_uid; /* the module's owner */
    int root_fd;        /* a path fd of the process's root, or -1 if that is the daemon's */
};

/* Returns a path fd of candidate number `index`, or -1. A candidate is a regular file that belongs
 * to the module's owner, or a world-readable file that belongs to root. So no other user can supply
 * names for this code, and the module cannot make the daemon read secrets. May block. */
int debug_search_find(const struct debug_search *search);

struct debug_candidates {
    size_t count;
    struct {
        uint64_t id;        /* changes whenever the file does */
        int64_t changed_ns; /* Unix time */
    } files[DEBUG_CANDIDATES_MAX];
};

/* Lists the first candidates, whatever `search->index` is. May block. */
struct debug_candidates debug_search_list(const struct debug_search *search);
