#include "client/tui/time-window.h"

#define LENGTH_MIN_NS NS_PER_MS
#define DEFAULT_LENGTH_NS (60 * NS_PER_S)
/* If no range is chosen, time_window_move_chosen() chooses one that is 1/FIRST_CHOICE_PARTS of the
 * span. */
#define FIRST_CHOICE_PARTS 8
/* The chosen range moves in steps large enough to cross the span in this many key presses. */
#define STEPS_MAX 100
/* A long span that ends within this part of its length from the present keeps its end in a zoom. */
#define NEAR_PRESENT_PARTS 20

/* Returns a range of `length_ns` that is shifted to lie within `bounds`. It is shortened only if it
 * is longer than `bounds`. */
static struct range place(int64_t since_ns, int64_t length_ns, struct range bounds)
{
    length_ns = MIN(MAX(length_ns, LENGTH_MIN_NS), range_length_ns(bounds));
    since_ns = CLAMP(since_ns, bounds.since_ns, bounds.until_ns - length_ns);
    return (struct range){since_ns, since_ns + length_ns};
}

static int64_t halve_or_double(int64_t length_ns, int direction)
{
    return direction < 0 ? length_ns / 2 : 4 * MIN(length_ns / 2 + 1, INT64_MAX / 4);
}

/* Returns the next round length that differs by at least a half. */
static int64_t next_round_length_ns(int64_t length_ns, int direction)
{
    static const int64_t seconds[] = {1,    5,        15,    60,        300,       900,
                                      3600, 6 * 3600, 86400, 7 * 86400, 30 * 86400};
    int count = G_N_ELEMENTS(seconds);
    for (int i = 0; i < count && length_ns > NS_PER_S / 2; i++) {
        int64_t round_ns = seconds[direction < 0 ? count - 1 - i : i] * NS_PER_S;
        if (direction < 0 ? round_ns <= length_ns / 3 * 2 : round_ns / 3 * 2 >= length_ns)
            return round_ns;
    }
    return halve_or_double(length_ns, direction);
}

static struct range resize(struct range range, int64_t length_ns, struct range bounds)
{
    return place(range.since_ns + range_length_ns(range) / 2 - length_ns / 2, length_ns, bounds);
}

static struct range shift(struct range range, int64_t step_ns, struct range bounds)
{
    return place(range.since_ns + MIN(step_ns, bounds.until_ns - range.until_ns),
                 range_length_ns(range), bounds);
}

bool time_window_is_long(const struct time_window *window)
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
    window->chosen = length_ns ? place(range.since_ns, length_ns, window->span) : (struct range){0};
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
    struct range range = time_window_range(window);
    time_window_choose(
        window, resize(range, halve_or_double(range_length_ns(range), direction), window->span),
        bounds);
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
    if (direction < 0 && range_length_ns(window->chosen)) {
        window->span = window->chosen;
        window->chosen = (struct range){0};
        return;
    }
    if (!window->follows)
        time_window_pause(window, bounds);
    int64_t earlier_ns = range_length_ns(window->span);
    int64_t length_ns = window->is_history ? next_round_length_ns(earlier_ns, direction)
                                           : halve_or_double(earlier_ns, direction);
    if (window->follows && length_ns <= TIMELINE_SAMPLES_MAX_NS) {
        window->span.since_ns = window->span.until_ns - MAX(length_ns, NS_PER_S);
        return;
    }
    bool keeps_end = time_window_is_long(window) &&
                     bounds.until_ns - window->span.until_ns < earlier_ns / NEAR_PRESENT_PARTS;
    window->span = keeps_end ? place(window->span.until_ns - length_ns, length_ns, bounds)
                             : resize(window->span, length_ns, bounds);
    time_window_pause(window, bounds);
}
