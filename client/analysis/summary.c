#include "client/analysis/summary.h"

bool event_touches(const struct event *event, struct range range)
{
    return range.since_ns < range.until_ns && event->time_ns < range.until_ns &&
           (event->time_ns >= range.since_ns ||
            event->time_ns + event->duration_ns > range.since_ns);
}

static void add_count(uint64_t *sum, uint64_t count)
{
    *sum += MIN(count, INT64_MAX - *sum);
}

static void add_gap(struct summary *summary, const struct event *event, struct range range)
{
    int64_t *sum_ns =
        &summary->gaps_ns[event->cause < GAP_CAUSE_COUNT ? event->cause : GAP_UNKNOWN];
    int64_t inside_ns = MIN(event->time_ns + event->duration_ns, range.until_ns) -
                        MAX(event->time_ns, range.since_ns);
    *sum_ns += MIN(inside_ns, range.until_ns - range.since_ns - *sum_ns);
}

/* Nobody knows when within its span a loss fell, so one that touches the range counts whole. */
static void add_loss(struct summary *summary, const struct event *event)
{
    uint32_t cause =
        event->cause < LOSS_CAUSE_COUNT ? event->cause : PROFD__LOSS_CAUSE__LOSS_CAUSE_UNKNOWN;
    add_count(&summary->losses[cause], event->value);
    if (loss_cause_counts_samples(cause))
        add_count(&summary->lost, event->value);
}

void summary_add_events(struct summary *summary, const GArray *events, struct range range)
{
    for (guint i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        if (event->kind == EVENT_GAP && event_touches(event, range))
            add_gap(summary, event, range);
        else if (event->kind == EVENT_LOSS && event_touches(event, range))
            add_loss(summary, event);
    }
}
