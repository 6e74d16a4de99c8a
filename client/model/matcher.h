/*
 * Follows all of a view's patterns down a stack at once. Where a run of calls stands with every
 * pattern is one small number, a state, so each glob is tried once for each function and a step
 * costs one lookup, however many patterns there are. State 0 is above the processes.
 */
#pragma once

#include "client/filter/pattern.h"
#include "client/model/frames.h"

/* What the calls so far have passed through. */
struct match {
    bool unfocused; /* there is a --focus, and none of them is met */
    bool hidden;
    bool collapsed;
    uint8_t colour; /* enum colour, of the innermost highlight */
};

/* Borrows `patterns` (struct pattern *) and `frames`, whose functions the ids are. */
struct matcher *matcher_new(const GPtrArray *patterns, struct frame_table *frames,
                            const struct dictionary *dictionary);
void matcher_free(struct matcher *matcher);

uint32_t matcher_step(struct matcher *matcher, uint32_t state, uint32_t function);
/* Steps through all the frames of one of the dictionary's stacks. */
uint32_t matcher_follow(struct matcher *matcher, uint32_t state, uint32_t stack);
struct match matcher_match(const struct matcher *matcher, uint32_t state);

/* What a pattern met. */
struct pattern_tally {
    bool matched;     /* also where another pattern left the stack out */
    int64_t shown_ns; /* of the stacks through it */
};

/* Notes a stack that ends in `state`; `shown_ns` is 0 for one that is left out. */
void matcher_count(struct matcher *matcher, uint32_t state, int64_t shown_ns);
/* One for each pattern. The caller frees it. */
struct pattern_tally *matcher_tally(const struct matcher *matcher);
