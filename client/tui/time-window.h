/* The time ranges that the UI shows. The span is the whole width of the timeline bar. The chosen
 * range is the part of the span that the panes show. */
#pragma once

#include "client/filter/time-spec.h"
#include "common/clock.h"
#include "common/protocol.h"

struct time_window {
    struct range span;
    struct range chosen; /* lies within the span; if empty, the panes show the whole span */
    bool follows;        /* the span moves forward to show new samples */
    bool is_history;
};

static inline int64_t range_length_ns(struct range range)
{
    return range.until_ns - range.since_ns;
}

/* True for a span that is too long to follow the present. Totals can show its spikes. */
bool time_window_is_long(const struct time_window *window);
/* Returns the range that the panes show. */
struct range time_window_range(const struct time_window *window);

/* The functions below keep the window within `bounds`, the time that the data covers. A `direction`
 * is -1 for earlier or shorter, and 1 for later or longer. */
void time_window_pause(struct time_window *window, struct range bounds);
void time_window_follow(struct time_window *window);
/* Sets the chosen range. An empty `range` clears it. */
void time_window_choose(struct time_window *window, struct range range, struct range bounds);
/* The span also moves when the chosen range passes its edge. */
void time_window_move_chosen(struct time_window *window, int direction, struct range bounds);
void time_window_resize_chosen(struct time_window *window, int direction, struct range bounds);
void time_window_move_span(struct time_window *window, int direction, struct range bounds);
/* A `direction` of -1 zooms in, to the chosen range if there is one. 1 zooms out. History
 * zooms through round lengths. */
void time_window_zoom(struct time_window *window, int direction, struct range bounds);
