/* Compares two views. The result is one call tree and one list of functions, each with the old and
 * the new time. */
#pragma once

#include "client/analysis/normalization.h"
#include "client/analysis/significance.h"

/* No two runs wait equally long, however exactly their waits are timed. */
#define DIFF_WAITS_JITTER_PERCENT 2

/* A path that is in one view or in both. Node 0 is the parent of all processes. In `first_child`
 * and `next_sibling`, 0 means none. A parent has a lower id than its children. */
struct diff_node {
    uint32_t parent;
    uint32_t function;
    uint32_t first_child; /* children are not sorted */
    uint32_t next_sibling;
    enum colour colour; /* from a highlight */
    uint32_t self;      /* private: an index in `selves`, since most nodes have no self time */
};

struct diff_function {
    struct function function; /* as returned by module_matching_translate() */
    bool pooled;              /* stands for all unnamed code of a module whose builds differ */
    enum colour colour;       /* set if all of the function's paths have the same colour */
    struct change self;
    struct change total; /* a stack counts once, even under recursion */
};

struct diff {
    const struct view *views[SIDE_COUNT];
    struct module_matching *matching;
    struct normalization normalization; /* scales every time in the diff */
    struct sampling sampling;
    struct change whole;
    bool has_waits; /* times include waiting; true only if both profiles record waits */
    /* True if the waits are history's. Nearly all of a machine's waiting is idle, and the rest can
     * still dwarf its CPU time. So the tree has only the waits of `waits`, and causes are of CPU
     * time alone. */
    bool sets_waits_apart;
    GArray *waits;         /* struct diff_wait, from diff_waits_rank() */
    struct change waiting; /* the sum of `waits` */
    struct change idle;    /* the rest of the waiting */
    bool has_highlights;

    /* private */
    GArray *nodes;
    GArray *selves; /* struct change; element 0 is zeros */
    struct intern_table branches;
    GPtrArray *functions;
    GTree *function_ids;
    uint32_t *stack_nodes[SIDE_COUNT];
};

/* Borrows the views. */
struct diff *diff_new(const struct view *old, const struct view *new, enum per per);
/* Like diff_new(), but compares idle waits like any others. */
struct diff *diff_new_with_idle(const struct view *old, const struct view *new, enum per per);
void diff_free(struct diff *diff);
DEFINE_SCOPED(diff, diff_free)

/* Ids run from 1 to the count. The results live as long as the diff. */
uint32_t diff_node_count(const struct diff *diff);
const struct diff_node *diff_node(const struct diff *diff, uint32_t id);
const struct change *diff_node_self(const struct diff *diff, uint32_t id);
uint32_t diff_function_count(const struct diff *diff);
const struct diff_function *diff_function(const struct diff *diff, uint32_t id);

/* Returns the id that one of a view's functions has in the diff, or 0. */
uint32_t diff_function_id(const struct diff *diff, enum side side, uint32_t function);

/* Returns the node that has one of a view's stacks as self time, or 0 for a wait that is ignored.
 */
uint32_t diff_stack_node(const struct diff *diff, enum side side, uint32_t stack);

/* Converts a sum of one side's samples to the diff's unit. */
struct estimate diff_scale(const struct diff *diff, enum side side, int64_t weight_ns,
                           double squared_weights);

/* Like diff_scale(), for some or all of the samples of one of a view's stacks, which may be a wait.
 */
struct estimate diff_estimate(const struct diff *diff, enum side side, uint32_t stack,
                              int64_t weight_ns, double squared_weights);

static inline bool diff_causes_include_waits(const struct diff *diff)
{
    return diff->has_waits && !diff->sets_waits_apart;
}

/* Returns the root above a node, or the node itself if it is one. */
uint32_t diff_node_root(const struct diff *diff, uint32_t node);

/* True if thinning leaves the total of each root exact. */
bool diff_roots_are_exact(const struct diff *diff);

/* True if the change is worth naming as a cause: it is beyond noise, and not a trifle of waiting.
 */
bool diff_is_notable(const struct diff *diff, const struct change *change);

/*
 * These return the ids (uint32_t) of the functions, and of the nodes that have self time. The
 * largest change in self time comes first. Changes of less than `min_percent` of the larger side's
 * total time are left out.
 */
GArray *diff_rank_functions(const struct diff *diff, double min_percent);
GArray *diff_rank_paths(const struct diff *diff, double min_percent);

/* Returns a pattern that selects different functions in the two views, or NULL. That happens if
 * only one view has the closest match, so that the other falls back to looser matches. */
const struct pattern *diff_uneven_pattern(const struct diff *diff);

/* Fills `functions` (uint32_t) with the function ids on a node's path, from its process down. */
void diff_path_functions(const struct diff *diff, uint32_t node, GArray *functions);
