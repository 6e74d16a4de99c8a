#include "client/tui/time-window.h"

#define LENGTH_MIN_NS NS_PER_MS
#define USUAL_LENGTH_NS (60 * NS_PER_S)
/* The part of the span that is chosen at first. */
#define FIRST_CHOICE_PARTS 8
/* So that crossing a long span does not take more keys than this. */
#define STEPS_MAX 100

/* Slides a range of that length into the bounds, and cuts it only if it is longer than they are. */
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

bool scope_needs_totals(const struct scope *scope)
{
    return scope->is_history && range_length_ns(scope->span) > SCOPE_SAMPLES_MAX_NS;
}

struct range scope_range(const struct scope *scope)
{
    return range_length_ns(scope->chosen) ? scope->chosen : scope->span;
}

void scope_choose(struct scope *scope, struct range range, struct range bounds)
{
    scope->follows = false;
    scope->span.since_ns = CLAMP(scope->span.since_ns, bounds.since_ns, bounds.until_ns);
    scope->span.until_ns = CLAMP(scope->span.until_ns, scope->span.since_ns, bounds.until_ns);
    int64_t length_ns = range_length_ns(range);
    if (!scope_needs_totals(scope))
        scope->chosen =
            length_ns ? place(range.since_ns, length_ns, scope->span) : (struct range){0};
    else if (length_ns)
        scope->chosen = place(range.since_ns, MIN(length_ns, SCOPE_SAMPLES_MAX_NS), scope->span);
    else
        scope->chosen = place(scope->span.until_ns, USUAL_LENGTH_NS, scope->span);
}

void scope_pause(struct scope *scope, struct range bounds)
{
    scope_choose(scope, scope->chosen, bounds);
}

void scope_follow(struct scope *scope)
{
    scope->span.since_ns = scope->span.until_ns - USUAL_LENGTH_NS;
    scope->chosen = (struct range){0};
    scope->follows = true;
}

void scope_move_chosen(struct scope *scope, int direction, struct range bounds)
{
    scope_pause(scope, bounds);
    struct range span = scope->span;
    int64_t length_ns = range_length_ns(scope->chosen);
    if (!length_ns) {
        scope->chosen = place(direction < 0 ? span.until_ns : span.since_ns,
                              range_length_ns(span) / FIRST_CHOICE_PARTS, span);
        return;
    }
    int64_t step_ns = MAX(length_ns / 2, range_length_ns(span) / STEPS_MAX);
    scope->chosen = shift(scope->chosen, direction * step_ns, bounds);
    if (scope->chosen.since_ns < span.since_ns || scope->chosen.until_ns > span.until_ns)
        scope->span = shift(span, direction * (range_length_ns(span) / 2), bounds);
    scope_pause(scope, bounds);
}

void scope_resize_chosen(struct scope *scope, int direction, struct range bounds)
{
    scope_pause(scope, bounds);
    scope_choose(scope, resize(scope_range(scope), direction, scope->span), bounds);
}

void scope_move_span(struct scope *scope, int direction, struct range bounds)
{
    scope_pause(scope, bounds);
    struct range earlier = scope->span;
    scope->span = shift(earlier, direction * (range_length_ns(earlier) / 2), bounds);
    if (range_length_ns(scope->chosen))
        scope->chosen = shift(scope->chosen, scope->span.since_ns - earlier.since_ns, scope->span);
}

void scope_zoom(struct scope *scope, int direction, struct range bounds)
{
    int64_t length_ns = range_length_ns(scope->span);
    if (scope->follows && (direction < 0 || 2 * length_ns <= SCOPE_SAMPLES_MAX_NS)) {
        scope->span.since_ns =
            scope->span.until_ns - (direction < 0 ? MAX(length_ns / 2, NS_PER_S) : 2 * length_ns);
    } else if (direction < 0 && range_length_ns(scope->chosen)) {
        scope->span = scope->chosen;
        scope->chosen = (struct range){0};
    } else {
        scope->span = resize(scope->span, direction, bounds);
        scope_pause(scope, bounds);
    }
}
