/* Finds separate debug files. The names come out of a module, so they may point anywhere. */
#pragma once

#include <stdint.h>

#include "worker/protocol/debug-file.h"

struct debug_search {
    enum debug_file_kind kind;
    char *name;
    unsigned index;
    char *module_path;
    uint32_t owner_uid; /* of the module */
    int root_fd;        /* a path fd of its process's root; -1 when that is ours */
};

/*
 * Returns a path fd of candidate number `index`, or -1. A candidate is a regular file of the
 * module's owner, or one of root's that anyone may read: nobody else may name this code, and the
 * module cannot get at secrets. May block.
 */
int debug_search_find(const struct debug_search *search);
