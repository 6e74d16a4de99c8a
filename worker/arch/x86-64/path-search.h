/* Follows every path of instructions from one place, until the caller finds what it looks for. */
#pragma once

#include "worker/arch/x86-64/path.h"

enum path_verdict {
    PATH_GOES_ON, /* the search executes the instruction, unless that leaves for an unknown place */
    PATH_DEAD_END,
    PATH_FOUND,
};

struct path_search {
    struct code_source code;
    /* Is called before each instruction, which is at the path's address. It must apply a call's
     * effect to the path itself. */
    enum path_verdict (*inspect)(void *context, struct path *path,
                                 const struct instruction *instruction);
    void *context;
    /* Otherwise the search fails if it reaches one instruction with two depths of the stack, as in
     * a loop that probes the stack. */
    bool allows_uneven_stack;
};

/* Returns true if a path was found, and leaves that path in *path. */
bool path_search_run(const struct path_search *search, struct path *path);
