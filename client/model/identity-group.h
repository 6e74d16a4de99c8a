/* For function-identity.c alone: the steps that it takes with the sightings of one name and module.
 */
#pragma once

#include "client/model/function-identity.h"

/* Steps that compare each function with each other one leave a larger group alone. */
#define GROUP_COMPARED_MAX 128

/* A node of a union-find forest. A root stands for a function, and has all that is known of it. */
struct identity_node {
    struct function function;
    uint64_t build;
    struct identity_node *parent; /* NULL in a root */
};

struct identity_node *identity_node_root(struct identity_node *node);
/* Makes two roots one function. `kept` takes from `other` what it does not know itself. */
void identity_node_join(struct identity_node *kept, struct identity_node *other);

/* Each `group` is an array of struct identity_node *. */

/* Removes those that are no roots any more. */
void identity_group_keep_roots(GPtrArray *group);

/* Joins the sightings of one build that are one function, and leaves the roots in `group`. */
void identity_group_join_copies(GPtrArray *group);

/* Joins functions that have only a symbol to the header's function of which they are copies, and
 * leaves the roots in `group`. Pairing builds joins one copy at most. */
void identity_group_join_header_copies(GPtrArray *group);

/* Joins the functions of `known` with their partners in `group`, another build, and adds the rest
 * to `known`. With `pool`, functions whose partners are in doubt are all joined. */
void identity_group_pair_builds(GPtrArray *known, GPtrArray *group, bool pool);

/* Gives each root its long name, which `text` then owns. */
void identity_group_label(const GPtrArray *group, GStringChunk *text);
