#include "common/stream/batch.h"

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
    case EVENT_KIND_COUNT:
        break;
    }
    return false;
}

void event_add_to_total(struct event *total, uint64_t cpu_ns, uint32_t stolen_us)
{
    total->value += cpu_ns;
    total->stolen_us += MIN(stolen_us, UINT32_MAX - total->stolen_us);
}

bool loss_cause_counts_samples(uint32_t cause)
{
    return cause != PROFD__LOSS_CAUSE__LOSS_CAUSE_SIDEBAND &&
           cause != PROFD__LOSS_CAUSE__LOSS_CAUSE_MARKS;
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
    };
    return names[cause < LOSS_CAUSE_COUNT ? cause : PROFD__LOSS_CAUSE__LOSS_CAUSE_UNKNOWN];
}
