#include "client/model/summary.h"

struct module_samples summary_all_languages(const struct module_samples *by_language)
{
    struct module_samples all = {0};
    uint64_t most = 0;
    for (int language = 0; language < LANGUAGE_COUNT; language++) {
        all.samples += by_language[language].samples;
        if (by_language[language].samples > most)
            all.module = by_language[language].module;
        most = MAX(most, by_language[language].samples);
    }
    return all;
}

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

static int compare_starts(const void *left_event, const void *right_event)
{
    const struct event *left = *(const struct event *const *)left_event;
    const struct event *right = *(const struct event *const *)right_event;
    return (left->time_ns > right->time_ns) - (left->time_ns < right->time_ns);
}

/* Where gaps overlap, the time is counted once, under the cause of the gap that began first. */
static void add_gaps(struct summary *summary, GPtrArray *gaps, struct range range)
{
    g_ptr_array_sort(gaps, compare_starts);
    summary->data_ns = range.until_ns - range.since_ns;
    int64_t counted_ns = range.since_ns;
    for (guint i = 0; i < gaps->len; i++) {
        const struct event *gap = gaps->pdata[i];
        int64_t since_ns = MAX(gap->time_ns, counted_ns);
        counted_ns = CLAMP(gap->time_ns + gap->duration_ns, since_ns, range.until_ns);
        summary->gaps_ns[gap->cause < GAP_CAUSE_COUNT ? gap->cause : GAP_UNKNOWN] +=
            counted_ns - since_ns;
        summary->data_ns -= counted_ns - since_ns;
    }
}

/* It is unknown when within its span a loss happened, so a loss that overlaps the range counts in
 * full. */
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
    g_autoptr(GPtrArray) gaps = g_ptr_array_new();
    for (guint i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        if (event->kind == EVENT_GAP && event_touches(event, range))
            g_ptr_array_add(gaps, (void *)event);
        else if (event->kind == EVENT_LOSS && event_touches(event, range))
            add_loss(summary, event);
    }
    add_gaps(summary, gaps, range);
}
