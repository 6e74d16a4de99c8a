/* Compares the places where threads waited. A place is a function of the program, with one reason,
 * under one root of the diff. */
#pragma once

#include "client/analysis/diff.h"

struct diff_wait {
    uint32_t root;     /* a diff node */
    uint32_t function; /* for diff_function() */
    uint32_t reason;   /* enum wait_reason */
    struct change change;
    /* These two are totals, even if the diff is per second. */
    int64_t waited_ns[SIDE_COUNT];
    int64_t summed_ns[SIDE_COUNT]; /* the part of `waited_ns` that is statistical */
    uint32_t node;                 /* the path to `function` that has the most of the change */
    struct change node_change;
    bool is_notable; /* beyond noise, and not a trifle */
};

/*
 * Sets `is_compared[side]` to a new array, by the view's stack id, that marks the waits to compare.
 * Those are the waits that are not idle, and all waits of a call that is mostly not idle on either
 * side. Each side is judged by itself, so a place would otherwise seem to vanish where only the
 * judgement differs.
 */
void diff_waits_choose(const struct diff *diff, bool with_idle, bool *is_compared[SIDE_COUNT]);

/* Returns the places (struct diff_wait) of the marked stacks, which must be in the diff's tree. The
 * notable ones come first, then growth before shrinkage, then the largest change. */
GArray *diff_waits_rank(const struct diff *diff, bool *const is_compared[SIDE_COUNT]);

/* Returns the diff's places (const struct diff_wait *) that changed by at least `min_percent` of
 * the larger side's compared waiting. */
GPtrArray *diff_waits_above(const struct diff *diff, double min_percent);
