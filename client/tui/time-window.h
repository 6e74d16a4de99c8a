/* The time that the UI shows. The span is the whole width of the timeline bar. The chosen range is
 * the part of the span that the panes show. */
#pragma once

#include "client/filter/time-spec.h"
#include "common/clock.h"
#include "common/protocol.h"

struct time_window {
    struct range span;
    struct range chosen; /* lies within the span; if empty, the panes show the whole span */
    bool follows;        /* the span advances with the present */
    bool is_history;
};

static inline int64_t range_length_ns(struct range range)
{
    return range.until_ns - range.since_ns;
}

bool time_window_needs_totals(const struct time_window *window);
/* Returns the range that the panes show. */
struct range time_window_range(const struct time_window *window);

/* The functions below keep the window within `bounds`, which is the extent of the data. A
 * `direction` is -1 or 1. */
void time_window_pause(struct time_window *window, struct range bounds);
void time_window_follow(struct time_window *window);
/* An empty `range` clears the choice. In a span that is too long for samples, it chooses the last
 * minute instead. */
void time_window_choose(struct time_window *window, struct range range, struct range bounds);
/* The span also moves when the chosen range passes its edge. */
void time_window_move_chosen(struct time_window *window, int direction, struct range bounds);
void time_window_resize_chosen(struct time_window *window, int direction, struct range bounds);
void time_window_move_span(struct time_window *window, int direction, struct range bounds);
/* -1 zooms in, to the chosen range if there is one. 1 zooms out. */
void time_window_zoom(struct time_window *window, int direction, struct range bounds);
