#include "daemon/server/missed.h"

struct missed {
    struct event losses[LOSS_CAUSE_COUNT]; /* by cause; unused while the value is 0 */
    GArray *gaps;                          /* struct event */
};

struct missed *missed_new(void)
{
    struct missed *missed = g_new0(struct missed, 1);
    missed->gaps = g_array_new(FALSE, FALSE, sizeof(struct event));
    return missed;
}

void missed_free(struct missed *missed)
{
    g_array_unref(missed->gaps);
    g_free(missed);
}

static void add_loss(struct missed *missed, uint32_t cause, uint64_t count, int64_t since_ns,
                     int64_t until_ns)
{
    struct event *loss = &missed->losses[cause];
    if (!count)
        return;
    if (!loss->value)
        *loss = (struct event){.kind = EVENT_LOSS, .cause = cause, .time_ns = since_ns};
    loss->value += count;
    loss->duration_ns = until_ns - loss->time_ns;
}

/* A suspension is told a batch at a time. */
static void add_gap(struct missed *missed, const struct event *gap)
{
    GArray *gaps = missed->gaps;
    struct event *last = gaps->len ? &g_array_index(gaps, struct event, gaps->len - 1) : NULL;
    if (last && last->cause == gap->cause && last->time_ns + last->duration_ns == gap->time_ns)
        last->duration_ns += gap->duration_ns;
    else
        g_array_append_vals(gaps, gap, 1);
}

void missed_add(struct missed *missed, const struct batch *batch, int64_t since_ns,
                int64_t until_ns)
{
    add_loss(missed, PROFD__LOSS_CAUSE__LOSS_CAUSE_SLOW_READER, batch->samples->len, since_ns,
             until_ns);
    for (size_t i = 0; i < batch->events->len; i++) {
        const struct event *event = &g_array_index(batch->events, struct event, i);
        if (event->kind == EVENT_GAP)
            add_gap(missed, event);
        else if (event->kind == EVENT_LOSS)
            add_loss(missed, event->cause, event->value, since_ns, until_ns);
        else if (event->kind == EVENT_MARK || event->kind == EVENT_REGION)
            add_loss(missed, PROFD__LOSS_CAUSE__LOSS_CAUSE_MARKS, 1, since_ns, until_ns);
        else
            add_loss(missed, PROFD__LOSS_CAUSE__LOSS_CAUSE_SIDEBAND, 1, since_ns, until_ns);
    }
}

void missed_take(struct missed *missed, GArray *events)
{
    for (struct event *loss = missed->losses; loss < missed->losses + LOSS_CAUSE_COUNT; loss++) {
        if (loss->value)
            g_array_append_vals(events, loss, 1);
        loss->value = 0;
    }
    g_array_append_vals(events, missed->gaps->data, missed->gaps->len);
    g_array_set_size(missed->gaps, 0);
}
