/* Ranks the places where threads waited. A place is a function of the program, with one reason, in
 * one of the view's groups. Its idle waits are a place apart. */
#pragma once

#include "client/analysis/stalls.h"

struct wait_place {
    uint32_t group;    /* a dictionary string, from view_thread_group() */
    uint32_t function; /* for view_function() */
    uint32_t reason;   /* enum wait_reason */
    uint32_t is_idle;

    int64_t total_ns;
    int64_t summed_ns; /* the part of `total_ns` that is statistical */
    uint64_t count;    /* an estimate, unless `summed_ns` is 0 */
    uint32_t threads;
    uint32_t stack;           /* the heaviest, for view_stack() */
    struct source_frame call; /* the line of `function` in that stack */
    struct stall longest;     /* zeros if no wait was timed by itself */
};

/* Returns the place's share of the view's idle waiting if it is idle, and else of the rest. */
double wait_place_percent(const struct view *view, const struct wait_place *place);

struct wait_places {
    GArray *places;   /* struct wait_place: the idle ones last, and otherwise the greatest first */
    guint first_idle; /* the number of places that are not idle */
    uint32_t idle_threads; /* those that have an idle wait */
};

struct wait_places *wait_places_new(const struct view *view);
void wait_places_free(struct wait_places *places);
DEFINE_SCOPED(wait_places, wait_places_free)
