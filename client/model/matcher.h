/*
 * Matches all of a view's patterns against a stack at once, with a lazily built finite automaton. A
 * state is a small integer that records the progress of every pattern. Each glob is tested once for
 * each function, and each frame costs one lookup however many patterns there are. State 0 is the
 * start, before the process.
 *
 * A path may name a skipped frame or leave it out, so it matches with and without --skip.
 */
#pragma once

#include "client/filter/pattern.h"
#include "client/model/frames.h"

/* The effects of the patterns that have matched so far. */
struct match {
    bool unfocused; /* there are --focus patterns, and none has matched */
    bool hidden;
    bool collapsed;
    bool skipped;   /* of the latest frame alone */
    uint8_t colour; /* enum colour, of the innermost highlight */
};

/* `patterns` holds struct pattern *. A step matches the functions that it fits at least as closely
 * as any in `code` (const struct function *). Function ids refer to `frames`. Borrows every
 * argument but `code`. */
struct matcher *matcher_new(const GPtrArray *patterns, const GPtrArray *code,
                            struct frame_table *frames, const struct dictionary *dictionary);
void matcher_free(struct matcher *matcher);

uint32_t matcher_step(struct matcher *matcher, uint32_t state, uint32_t function);
/* Calls matcher_step() for each frame of a dictionary stack, and returns the last state. */
uint32_t matcher_follow(struct matcher *matcher, uint32_t state, uint32_t stack);
struct match matcher_match(const struct matcher *matcher, uint32_t state);

/* What one pattern matched in the whole view. */
struct pattern_tally {
    bool matched;     /* even if another pattern removed the stack */
    int64_t shown_ns; /* the time of the shown stacks that it matched */
};

/* Counts a stack that ends in `state`. `shown_ns` is 0 if the stack is not shown. */
void matcher_count(struct matcher *matcher, uint32_t state, int64_t shown_ns);
/* Returns one tally for each pattern. The caller frees the array. */
struct pattern_tally *matcher_tally(const struct matcher *matcher);
