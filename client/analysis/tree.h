/*
 * The call tree, either way up. Its roots are processes. Inverted, a process's children are the
 * functions that were running, and theirs are their callers. Nodes are made on demand: a whole
 * inverted tree has one for nearly every frame of every stack.
 */
#pragma once

#include "client/model/view.h"

struct tree_limits {
    int depth;          /* levels, of which the processes are the first; 0 for all */
    double min_percent; /* of the view's time; negative when the user did not say */
};

/* A path with self time on its way up an inverted tree. Those that pass the same functions share a
 * node. */
struct inverted_cursor {
    uint32_t leaf;
    uint32_t next; /* the ancestor that it passes next */
};

struct tree_node {
    uint32_t function;
    enum colour colour; /* its path's; inverted, that which all of its stacks have */
    int64_t self_ns;    /* of the stacks that end here: inverted, at their outermost frame */
    int64_t total_ns;   /* self_ns and the children's total_ns */
    int64_t off_cpu_ns; /* the part of total_ns that is waiting */

    /* private */
    uint32_t path;
    struct inverted_cursor cursor; /* most inverted nodes have only this one */
    GArray *more_cursors;
};

/* Borrows `view`. */
struct tree *tree_new(const struct view *view, bool inverted);
void tree_free(struct tree *tree);
DEFINE_SCOPED(tree, tree_free)

/* A new array of struct tree_node, heaviest first. The children of NULL are the roots. */
GArray *tree_children(struct tree *tree, const struct tree_node *node);

/* A node as a walk meets it. */
struct tree_row {
    uint32_t function;
    enum colour colour;
    uint32_t depth; /* 0 for a process */
    int64_t self_ns;
    int64_t total_ns;
    int64_t off_cpu_ns;
    uint32_t children; /* that the walk will give */
    uint32_t pruned_children;
    int64_t pruned_ns; /* their total_ns */
    int64_t pruned_off_cpu_ns;
    bool last; /* of its siblings that the walk gives */
};

/* Goes through the nodes within the limits, each before its children. Borrows `tree`. */
struct tree_walk *tree_walk_new(struct tree *tree, struct tree_limits limits);
void tree_walk_free(struct tree_walk *walk);
DEFINE_SCOPED(tree_walk, tree_walk_free)

bool tree_walk_next(struct tree_walk *walk, struct tree_row *row);

/* The row above the processes, with the whole view's times. It has no function. */
const struct tree_row *tree_walk_top(const struct tree_walk *walk);
