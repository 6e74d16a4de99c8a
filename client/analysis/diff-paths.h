/* Finds the call paths that account for the change of one process in a diff. A path is followed
 * down for as long as one callee has most of the change. */
#pragma once

#include "client/analysis/diff.h"

#define CHANGED_PATHS_MAX 3

struct changed_path {
    uint32_t node;
    struct change change; /* of the node and all that it calls */
};

struct changed_paths {
    /* First the paths that changed in the same direction as the process, then one that changed in
     * the other direction, if it is large. */
    struct changed_path paths[CHANGED_PATHS_MAX];
    unsigned count;
    /* If no path has most of the change: the node where the change forks, which may be the root.
     * `paths` then has the largest branches, if any. Otherwise 0. */
    uint32_t fork;
    /* With a `fork`: the function whose self time, on all paths, has most of the change, or 0. */
    uint32_t function;
    struct change function_change;
};

/* Returns the least part of a change that is said to account for it. */
static inline int64_t most_of(int64_t change_ns)
{
    return change_ns / 3 * 2;
}

/* `selves` is NULL for all of the root's time. For a part of that time, it maps each node to its
 * self time (struct change). `whole` is the sum of that time. */
struct changed_paths diff_paths_find(const struct diff *diff, uint32_t root, GHashTable *selves,
                                     const struct change *whole);
