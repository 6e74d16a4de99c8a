/* For namesakes.c alone: the steps that it takes with the sightings of one name and module. */
#pragma once

#include "client/model/function-identity.h"

/* Steps that compare each function with each other one leave a larger group alone. */
#define GROUP_COMPARED_MAX 128

/* A node of a union-find forest. A root stands for a function, and has all that is known of it. */
struct namesake {
    struct function function;
    uint64_t build;
    struct namesake *parent; /* NULL in a root */
};

struct namesake *namesake_root(struct namesake *namesake);
/* Makes two roots one function. `kept` takes from `other` what it does not know itself. */
void namesake_join(struct namesake *kept, struct namesake *other);

/* Each `group` is an array of struct namesake *. */

/* Removes those that are no roots any more. */
void group_keep_roots(GPtrArray *group);

/* Joins the sightings of one build that are one function, and leaves the roots in `group`. */
void group_join_copies(GPtrArray *group);

/* Joins functions that have only a symbol to the header's function of which they are copies, and
 * leaves the roots in `group`. Pairing builds joins one copy at most. */
void group_join_header_copies(GPtrArray *group);

/* Joins the functions of `known` with their partners in `group`, another build, and adds the rest
 * to `known`. With `pool`, functions whose partners are in doubt are all joined. */
void group_pair_builds(GPtrArray *known, GPtrArray *group, bool pool);

/* Gives each root its long name, which `text` then owns. */
void group_label(const GPtrArray *group, GStringChunk *text);
