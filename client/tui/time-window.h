/* Which time is on show: the span of the timeline, and the range that is chosen on it. */
#pragma once

#include "client/filter/time-spec.h"
#include "common/clock.h"
#include "common/protocol.h"

struct time_window {
    struct range span;
    struct range chosen; /* within the span; empty when the panes show all of that */
    bool follows;        /* the span moves on with the present */
    bool is_history;
};

static inline int64_t range_length_ns(struct range range)
{
    return range.until_ns - range.since_ns;
}

bool time_window_needs_totals(const struct time_window *window);
/* What the panes are about. */
struct range time_window_range(const struct time_window *window);

/* Each stays within `bounds`, which is all the time that there is. A `direction` is -1 or 1. */
void time_window_pause(struct time_window *window, struct range bounds);
void time_window_follow(struct time_window *window);
/* An empty range chooses nothing, where the span allows that. */
void time_window_choose(struct time_window *window, struct range range, struct range bounds);
/* The span goes along when the chosen range reaches its edge. */
void time_window_move_chosen(struct time_window *window, int direction, struct range bounds);
void time_window_resize_chosen(struct time_window *window, int direction, struct range bounds);
void time_window_move_span(struct time_window *window, int direction, struct range bounds);
/* Inwards, it goes to the chosen range if there is one. */
void time_window_zoom(struct time_window *window, int direction, struct range bounds);
