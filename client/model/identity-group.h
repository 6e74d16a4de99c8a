/* Private to function-identity.c: the steps that it applies to a group, which is all occurrences
 * with one name and module. */
#pragma once

#include "client/model/function-identity.h"

/* The steps that take quadratic time skip groups larger than this. */
#define GROUP_COMPARED_MAX 128

/* A node of a union-find forest. A root represents one function, and holds all that is known about
 * that function. */
struct identity_node {
    struct function function;
    uint64_t build;
    struct identity_node *parent; /* NULL in a root */
};

struct identity_node *identity_node_root(struct identity_node *node);
/* Merges two roots. `kept` stays a root, and fills its unknown fields from `other`. */
void identity_node_join(struct identity_node *kept, struct identity_node *other);

/* Below, `group` is an array of struct identity_node *, all with one name and module. */

/* Removes the nodes that are no longer roots. */
void identity_group_keep_roots(GPtrArray *group);

/* Merges the occurrences in one build that are the same function. Leaves only roots in `group`. */
void identity_group_join_copies(GPtrArray *group);

/* Merges each function that has no line number into the function from a header of which it is a
 * copy. Leaves only roots in `group`. A build can have many such copies, and
 * identity_group_pair_builds() merges at most one. */
void identity_group_join_header_copies(GPtrArray *group);

/* `known` holds the functions of the earlier builds, and `group` those of the next build. Merges
 * each function of `known` with its counterpart in `group`, and appends the rest of `group` to
 * `known`. With `pool`, functions that match equally well but cannot be paired are merged into
 * one. */
void identity_group_pair_builds(GPtrArray *known, GPtrArray *group, bool pool);

/* Sets each root's `long_name`. The strings are stored in `text`. */
void identity_group_label(const GPtrArray *group, GStringChunk *text);
/* Returns the last `skipped` + 1 components of the path, or NULL if the path has fewer. */
const char *identity_path_end(const char *path, unsigned skipped);

/* The same steps for a group of scripts' functions. The first two leave only roots in `group`. */
void identity_scripts_join_copies(GPtrArray *group);
/* A node's `build` is 0 in the old profile of a diff, and 1 in the new one. */
void identity_scripts_pair_profiles(GPtrArray *group);
void identity_scripts_label(GPtrArray *group, GStringChunk *text);
