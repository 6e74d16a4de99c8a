/*
 * The call tree, top-down or inverted. The roots are processes in both, or the other groups of
 * --by. In the inverted tree, a root's children are the functions that were running, and the
 * children of a function are its callers. Nodes are computed on demand, because a whole inverted
 * tree has a node for nearly every frame of every stack.
 */
#pragma once

#include "client/model/view.h"

/* By default, text shows no branch with fewer samples: its standard error would be half of its
 * time. */
#define TREE_MIN_SAMPLES 5

struct tree_limits {
    int depth;          /* the number of levels, counting the processes; 0 for no limit */
    double min_percent; /* percent of the view's time; negative if not given */
    /* A node needs this many samples, unless its waiting alone reaches `min_percent`. The heaviest
     * root needs none. */
    uint32_t min_samples;
};

/* Follows one path that has self time from its leaf towards its root. Cursors that pass through the
 * same functions share a node of the inverted tree. */
struct inverted_cursor {
    uint32_t leaf;
    uint32_t next; /* the ancestor path to visit next */
};

struct tree_node {
    uint32_t function;
    enum colour colour; /* the path's colour; if inverted, the colour that all its stacks share */
    /* The time of the stacks that end here. In the inverted tree, a stack ends at its outermost
     * frame. */
    int64_t self_ns;
    int64_t total_ns;   /* self_ns plus the children's total_ns */
    int64_t off_cpu_ns; /* the part of total_ns that is waiting */

    /* private */
    uint32_t path;
    uint32_t samples;              /* 0 unless the tree's `samples` are counted */
    struct inverted_cursor cursor; /* most inverted nodes have only this one cursor */
    GArray *more_cursors;
};

/* Borrows `view`. */
struct tree *tree_new(const struct view *view, bool inverted);
void tree_free(struct tree *tree);
DEFINE_SCOPED(tree, tree_free)

/* Returns a new array of the node's children (struct tree_node), heaviest first. A NULL `node`
 * gives the roots. */
GArray *tree_children(struct tree *tree, const struct tree_node *node);

/* A node, as tree_walk_next() yields it. */
struct tree_row {
    uint32_t function;
    enum colour colour;
    uint32_t depth; /* 0 for a root */
    int64_t self_ns;
    int64_t total_ns;
    int64_t off_cpu_ns;
    uint32_t children; /* the number of children that the walk will yield */
    uint32_t pruned_children;
    int64_t pruned_ns; /* the total time of the pruned children */
    int64_t pruned_off_cpu_ns;
    bool last; /* the last of its siblings that the walk yields */
};

/* Walks the nodes that are within the limits, each before its children. With --by none, the walk
 * starts below the only root, unless that root has self time. Borrows `tree`. */
struct tree_walk *tree_walk_new(struct tree *tree, struct tree_limits limits);
void tree_walk_free(struct tree_walk *walk);
DEFINE_SCOPED(tree_walk, tree_walk_free)

bool tree_walk_next(struct tree_walk *walk, struct tree_row *row);

/* Returns the row above the processes, which has the whole view's times and no function. */
const struct tree_row *tree_walk_top(const struct tree_walk *walk);

/*
 * Raises the limit on the rows (struct tree_row) of a finished walk: prunes the nodes under
 * `min_ns`, and updates `top` and the rows that remain. The first `kept_groups` roots stay, without
 * their children, however small they are.
 */
void tree_rows_prune(GArray *rows, struct tree_row *top, double min_ns, uint32_t kept_groups);

/* Returns the innermost of `path` and its parents that ends in `function`, or else the root. */
uint32_t tree_path_to_function(const struct view *view, uint32_t path, uint32_t function);
