/*
 * The only way to read a view's individual samples. It is for timelines and for the exports that
 * have a time axis. Everything else reads the view's stacks, which need no samples.
 */
#pragma once

#include "client/model/view.h"

/* Start with {0}, or with only `include_suspended` set. */
struct sample_cursor {
    /* Also yields the samples that pass every filter except suspension. Their `stack` is 0. */
    bool include_suspended;

    struct sample sample; /* its stack is not folded; a wait is clipped to the view's range */
    uint32_t stack;       /* for view_stack() */
    guint index;          /* for view_sample_at() */

    /* private */
    guint next;
};

/* Moves to the next sample that the view shows, in the profile's order. False at the end. */
bool view_next_sample(const struct view *view, struct sample_cursor *cursor);

/* Returns a cursor on a sample that view_next_sample() has yielded with this `index`. */
struct sample_cursor view_sample_at(const struct view *view, guint index);

/* Prefetches what view_sample_at() will read, for callers that visit samples out of order. */
void view_prefetch_sample(const struct view *view, guint index);

/* Frees what the view keeps for each sample. The functions above must not be called afterwards. */
void view_drop_samples(struct view *view);
