#include "common/stream/batch.h"

const char *wait_reason_name(enum wait_reason reason)
{
    static const char *const names[WAIT_REASON_COUNT] = {
        [WAIT_OTHER] = "other",     [WAIT_DISK] = "disk",   [WAIT_LOCK] = "lock",
        [WAIT_SLEEP] = "sleep",     [WAIT_POLL] = "poll",   [WAIT_PIPE] = "pipe",
        [WAIT_NETWORK] = "network", [WAIT_CHILD] = "child", [WAIT_PAGE] = "page",
        [WAIT_CPU] = "cpu",
    };
    return names[reason];
}

/* Returns how much of `amount` falls into the first `part_ns` of `whole_ns`. Rounding both ends of
 * a range in this way makes the parts of a wait add up to the whole. */
static int64_t share_before(int64_t amount, int64_t part_ns, int64_t whole_ns)
{
    return (int64_t)(((__int128)amount * part_ns + whole_ns / 2) / whole_ns);
}

bool wait_clip(struct sample *wait, int64_t since_ns, int64_t until_ns)
{
    int64_t extent_ns = sample_extent_ns(wait);
    int64_t start_ns = MAX(wait->time_ns, since_ns);
    int64_t end_ns = MIN(wait->time_ns + extent_ns, until_ns);
    if (end_ns <= start_ns)
        return false;
    if (end_ns - start_ns == extent_ns)
        return true;
    int64_t from_ns = start_ns - wait->time_ns;
    int64_t to_ns = end_ns - wait->time_ns;
    wait->time_ns = start_ns;
    wait->weight_ns = share_before(wait->weight_ns, to_ns, extent_ns) -
                      share_before(wait->weight_ns, from_ns, extent_ns);
    wait->count =
        share_before(wait->count, to_ns, extent_ns) - share_before(wait->count, from_ns, extent_ns);
    wait->span_ms = MIN(wait->span_ms, (to_ns - from_ns) / NS_PER_MS);
    return true;
}

static void source_text_clear(void *element)
{
    struct source_text *source = element;
    g_bytes_unref(source->text);
}

struct batch *batch_new(void)
{
    struct batch *batch = g_new(struct batch, 1);
    batch->samples = g_array_new(FALSE, FALSE, sizeof(struct sample));
    batch->events = g_array_new(FALSE, FALSE, sizeof(struct event));
    batch->sources = g_array_new(FALSE, FALSE, sizeof(struct source_text));
    g_array_set_clear_func(batch->sources, source_text_clear);
    return batch;
}

void batch_clip_samples(struct batch *batch, int64_t since_ns, int64_t until_ns)
{
    struct sample *samples = (struct sample *)batch->samples->data;
    guint kept = 0;
    for (guint i = 0; i < batch->samples->len; i++)
        if (sample_clip(&samples[i], since_ns, until_ns))
            samples[kept++] = samples[i];
    g_array_set_size(batch->samples, kept);
}

void batch_append_kinds(struct batch *batch, const struct batch *from, unsigned kinds)
{
    const struct sample *samples = (const void *)from->samples->data;
    for (guint first = 0, end = 0; first < from->samples->len; first = ++end) {
        while (end < from->samples->len && sample_is_of(&samples[end], kinds))
            end++;
        g_array_append_vals(batch->samples, &samples[first], end - first);
    }
    for (guint i = 0; i < from->events->len; i++)
        if (event_concerns(&g_array_index(from->events, struct event, i), kinds))
            g_array_append_vals(batch->events, &g_array_index(from->events, struct event, i), 1);
}

void batch_clear(struct batch *batch)
{
    g_array_set_size(batch->samples, 0);
    g_array_set_size(batch->events, 0);
    g_array_set_size(batch->sources, 0);
}

bool batch_is_empty(const struct batch *batch)
{
    return !batch->samples->len && !batch->events->len && !batch->sources->len;
}

void batch_free(struct batch *batch)
{
    if (!batch)
        return;
    g_array_unref(batch->samples);
    g_array_unref(batch->events);
    g_array_unref(batch->sources);
    g_free(batch);
}

bool event_is_lifecycle(const struct event *event)
{
    /* The switch has no default, so that the compiler warns when a new kind is missing from it. */
    switch ((enum event_kind)event->kind) {
    case EVENT_START:
    case EVENT_EXEC:
    case EVENT_EXIT:
    case EVENT_LOAD:
    case EVENT_FIRST_RUN:
    case EVENT_CONNECT:
        return true;
    case EVENT_UNKNOWN:
    case EVENT_MARK:
    case EVENT_REGION:
    case EVENT_TOTAL:
    case EVENT_LOSS:
    case EVENT_GAP:
    case EVENT_THINNED:
    case EVENT_KIND_COUNT:
        break;
    }
    return false;
}

bool event_concerns(const struct event *event, unsigned kinds)
{
    if (event->kind == EVENT_LOSS && event->cause == PROFD__LOSS_CAUSE__LOSS_CAUSE_WAITS_UNREAD)
        return kinds & SAMPLES_OF_TRACED_WAITS;
    if (event->kind == EVENT_LOSS && event->cause == PROFD__LOSS_CAUSE__LOSS_CAUSE_WAITS_NOT_KEPT)
        return kinds & SAMPLES_OF_SWEPT_WAITS;
    return true;
}

void event_add_to_total(struct event *total, uint64_t cpu_ns, uint32_t stolen_us)
{
    total->value += cpu_ns;
    total->stolen_us += MIN(stolen_us, UINT32_MAX - total->stolen_us);
}

bool loss_cause_counts_samples(uint32_t cause)
{
    return cause != PROFD__LOSS_CAUSE__LOSS_CAUSE_SIDEBAND &&
           cause != PROFD__LOSS_CAUSE__LOSS_CAUSE_MARKS &&
           cause != PROFD__LOSS_CAUSE__LOSS_CAUSE_WAITS_NOT_KEPT;
}

const char *loss_cause_name(uint32_t cause)
{
    static const char *const names[LOSS_CAUSE_COUNT] = {
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_UNKNOWN] = "unknown",
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_RING_FULL] = "ring_full",
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_UNWIND_QUEUE] = "unwind_queue",
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_MALFORMED] = "malformed",
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_SLOW_READER] = "slow_reader",
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_SIDEBAND] = "sideband",
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_MARKS] = "marks",
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_NOT_UNWOUND] = "not_unwound",
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_WAITS_UNREAD] = "waits_unread",
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_WAITS_NOT_KEPT] = "waits_not_kept",
    };
    return names[cause < LOSS_CAUSE_COUNT ? cause : PROFD__LOSS_CAUSE__LOSS_CAUSE_UNKNOWN];
}
