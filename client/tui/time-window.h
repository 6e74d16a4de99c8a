/* Which time is on show: the span of the timeline, and the range that is chosen on it. */
#pragma once

#include "client/filter/time-spec.h"
#include "common/clock.h"

/* Of a longer span of history only totals are read, and samples for the chosen range alone. */
#define SCOPE_SAMPLES_MAX_NS (600 * NS_PER_S)

struct scope {
    struct range span;
    struct range chosen; /* within the span; empty when the panes show all of that */
    bool follows;        /* the span moves on with the present */
    bool is_history;
};

static inline int64_t range_length_ns(struct range range)
{
    return range.until_ns - range.since_ns;
}

bool scope_needs_totals(const struct scope *scope);
/* What the panes are about. */
struct range scope_range(const struct scope *scope);

/* Each stays within `bounds`, which is all the time that there is. A `direction` is -1 or 1. */
void scope_pause(struct scope *scope, struct range bounds);
void scope_follow(struct scope *scope);
/* An empty range chooses nothing, where the span allows that. */
void scope_choose(struct scope *scope, struct range range, struct range bounds);
/* The span goes along when the chosen range reaches its edge. */
void scope_move_chosen(struct scope *scope, int direction, struct range bounds);
void scope_resize_chosen(struct scope *scope, int direction, struct range bounds);
void scope_move_span(struct scope *scope, int direction, struct range bounds);
/* Inwards, it goes to the chosen range if there is one. */
void scope_zoom(struct scope *scope, int direction, struct range bounds);
