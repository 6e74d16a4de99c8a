#include "client/tui/time-window.h"

#define LENGTH_MIN_NS NS_PER_MS
#define DEFAULT_LENGTH_NS (60 * NS_PER_S)
/* If no range is chosen, time_window_move_chosen() chooses one that is 1/FIRST_CHOICE_PARTS of the
 * span. */
#define FIRST_CHOICE_PARTS 8
/* The chosen range moves in steps large enough to cross the span in this many key presses. */
#define STEPS_MAX 100

/* Returns a range of `length_ns` that is shifted to lie within `bounds`. It is shortened only if it
 * is longer than `bounds`. */
static struct range place(int64_t since_ns, int64_t length_ns, struct range bounds)
{
    length_ns = MIN(MAX(length_ns, LENGTH_MIN_NS), range_length_ns(bounds));
    since_ns = CLAMP(since_ns, bounds.since_ns, bounds.until_ns - length_ns);
    return (struct range){since_ns, since_ns + length_ns};
}

static struct range resize(struct range range, int direction, struct range bounds)
{
    int64_t half_ns = range_length_ns(range) / 2;
    int64_t length_ns = direction < 0 ? half_ns : 4 * MIN(half_ns + 1, INT64_MAX / 4);
    return place(range.since_ns + half_ns - length_ns / 2, length_ns, bounds);
}

static struct range shift(struct range range, int64_t step_ns, struct range bounds)
{
    return place(range.since_ns + MIN(step_ns, bounds.until_ns - range.until_ns),
                 range_length_ns(range), bounds);
}

bool time_window_needs_totals(const struct time_window *window)
{
    return window->is_history && range_length_ns(window->span) > TIMELINE_SAMPLES_MAX_NS;
}

struct range time_window_range(const struct time_window *window)
{
    return range_length_ns(window->chosen) ? window->chosen : window->span;
}

void time_window_choose(struct time_window *window, struct range range, struct range bounds)
{
    window->follows = false;
    window->span.since_ns = CLAMP(window->span.since_ns, bounds.since_ns, bounds.until_ns);
    window->span.until_ns = CLAMP(window->span.until_ns, window->span.since_ns, bounds.until_ns);
    int64_t length_ns = range_length_ns(range);
    if (!time_window_needs_totals(window))
        window->chosen =
            length_ns ? place(range.since_ns, length_ns, window->span) : (struct range){0};
    else if (length_ns)
        window->chosen =
            place(range.since_ns, MIN(length_ns, TIMELINE_SAMPLES_MAX_NS), window->span);
    else
        window->chosen = place(window->span.until_ns, DEFAULT_LENGTH_NS, window->span);
}

void time_window_pause(struct time_window *window, struct range bounds)
{
    time_window_choose(window, window->chosen, bounds);
}

void time_window_follow(struct time_window *window)
{
    window->span.since_ns = window->span.until_ns - DEFAULT_LENGTH_NS;
    window->chosen = (struct range){0};
    window->follows = true;
}

void time_window_move_chosen(struct time_window *window, int direction, struct range bounds)
{
    time_window_pause(window, bounds);
    struct range span = window->span;
    int64_t length_ns = range_length_ns(window->chosen);
    if (!length_ns) {
        window->chosen = place(direction < 0 ? span.until_ns : span.since_ns,
                               range_length_ns(span) / FIRST_CHOICE_PARTS, span);
        return;
    }
    int64_t step_ns = MAX(length_ns / 2, range_length_ns(span) / STEPS_MAX);
    window->chosen = shift(window->chosen, direction * step_ns, bounds);
    if (window->chosen.since_ns < span.since_ns || window->chosen.until_ns > span.until_ns)
        window->span = shift(span, direction * (range_length_ns(span) / 2), bounds);
    time_window_pause(window, bounds);
}

void time_window_resize_chosen(struct time_window *window, int direction, struct range bounds)
{
    time_window_pause(window, bounds);
    time_window_choose(window, resize(time_window_range(window), direction, window->span), bounds);
}

void time_window_move_span(struct time_window *window, int direction, struct range bounds)
{
    time_window_pause(window, bounds);
    struct range earlier = window->span;
    window->span = shift(earlier, direction * (range_length_ns(earlier) / 2), bounds);
    if (range_length_ns(window->chosen))
        window->chosen =
            shift(window->chosen, window->span.since_ns - earlier.since_ns, window->span);
}

void time_window_zoom(struct time_window *window, int direction, struct range bounds)
{
    int64_t length_ns = range_length_ns(window->span);
    if (window->follows && (direction < 0 || 2 * length_ns <= TIMELINE_SAMPLES_MAX_NS)) {
        window->span.since_ns =
            window->span.until_ns - (direction < 0 ? MAX(length_ns / 2, NS_PER_S) : 2 * length_ns);
    } else if (direction < 0 && range_length_ns(window->chosen)) {
        window->span = window->chosen;
        window->chosen = (struct range){0};
    } else {
        window->span = resize(window->span, direction, bounds);
        time_window_pause(window, bounds);
    }
}
