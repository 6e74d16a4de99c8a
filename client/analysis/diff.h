/* Two views laid over each other: one call tree and one list of functions, with both times. */
#pragma once

#include "client/analysis/normalization.h"
#include "client/analysis/significance.h"

/* A path of either view, or of both. Node 0 is above the processes; as a link, 0 is none. A
 * parent's id is below its children's. */
struct diff_node {
    uint32_t parent;
    uint32_t function;
    uint32_t first_child; /* in no order */
    uint32_t next_sibling;
    enum colour colour; /* of a highlight */
    uint32_t self; /* private: its index in `selves`, as most nodes have no time of their own */
};

struct diff_function {
    struct function function; /* as module_matching_translate() calls it */
    bool pooled;              /* it is all the unnamed code of a module whose builds differ */
    enum colour colour;       /* that all of its paths have */
    struct change self;
    struct change total; /* a stack counts once, however often the function is on it */
};

struct diff {
    const struct view *views[SIDE_COUNT];
    struct module_matching *matching;
    struct normalization normalization; /* every time in the diff is scaled by it */
    struct sampling sampling;
    struct change whole;
    bool has_waits; /* times include waiting, which takes both profiles to have it */
    bool has_highlights;

    /* private */
    GArray *nodes;
    GArray *selves; /* struct change; the first is zeros */
    struct intern_table branches;
    GPtrArray *functions;
    GTree *function_ids;
};

/* Borrows the views. */
struct diff *diff_new(const struct view *old, const struct view *new, enum per per);
void diff_free(struct diff *diff);
DEFINE_SCOPED(diff, diff_free)

/* The count is the highest id. Results live as long as the diff. */
uint32_t diff_node_count(const struct diff *diff);
const struct diff_node *diff_node(const struct diff *diff, uint32_t id);
const struct change *diff_node_self(const struct diff *diff, uint32_t id);
const struct diff_function *diff_function(const struct diff *diff, uint32_t id);

/*
 * Ids (uint32_t) of functions, and of nodes with self time, by the falling size of the change in
 * self time. They leave out a change of less than `min_percent` of the longer side's time.
 */
GArray *diff_rank_functions(const struct diff *diff, double min_percent);
GArray *diff_rank_paths(const struct diff *diff, double min_percent);

/* A typed pattern that means a function on one side and, for lack of that one, others that fit it
 * less closely on the other side. NULL if there is none. */
const struct pattern *diff_uneven_pattern(const struct diff *diff);

/* Fills `functions` (uint32_t) with the ids on a node's path, from its process down. */
void diff_path_functions(const struct diff *diff, uint32_t node, GArray *functions);
