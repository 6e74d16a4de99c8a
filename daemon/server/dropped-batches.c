#include "daemon/server/dropped-batches.h"

struct dropped_batches {
    struct event losses[LOSS_CAUSE_COUNT]; /* by cause; unused while the value is 0 */
    GArray *gaps;                          /* struct event */
};

struct dropped_batches *dropped_batches_new(void)
{
    struct dropped_batches *dropped = g_new0(struct dropped_batches, 1);
    dropped->gaps = g_array_new(FALSE, FALSE, sizeof(struct event));
    return dropped;
}

void dropped_batches_free(struct dropped_batches *dropped)
{
    g_array_unref(dropped->gaps);
    g_free(dropped);
}

static void add_loss(struct dropped_batches *dropped, uint32_t cause, uint64_t count,
                     int64_t since_ns, int64_t until_ns)
{
    struct event *loss = &dropped->losses[cause];
    if (!count)
        return;
    if (!loss->value)
        *loss = (struct event){.kind = EVENT_LOSS, .cause = cause, .time_ns = since_ns};
    loss->value += count;
    loss->duration_ns = until_ns - loss->time_ns;
}

/* Merges adjacent gaps, because each batch during a suspension has a gap of its own. */
static void add_gap(struct dropped_batches *dropped, const struct event *gap)
{
    GArray *gaps = dropped->gaps;
    struct event *last = gaps->len ? &g_array_index(gaps, struct event, gaps->len - 1) : NULL;
    if (last && last->cause == gap->cause && last->time_ns + last->duration_ns == gap->time_ns)
        last->duration_ns += gap->duration_ns;
    else
        g_array_append_vals(gaps, gap, 1);
}

void dropped_batches_add(struct dropped_batches *dropped, const struct batch *batch,
                         int64_t since_ns, int64_t until_ns)
{
    add_loss(dropped, PROFD__LOSS_CAUSE__LOSS_CAUSE_SLOW_READER, batch->samples->len, since_ns,
             until_ns);
    for (size_t i = 0; i < batch->events->len; i++) {
        const struct event *event = &g_array_index(batch->events, struct event, i);
        if (event->kind == EVENT_GAP)
            add_gap(dropped, event);
        else if (event->kind == EVENT_LOSS)
            add_loss(dropped, event->cause, event->value, since_ns, until_ns);
        else if (event->kind == EVENT_MARK || event->kind == EVENT_REGION)
            add_loss(dropped, PROFD__LOSS_CAUSE__LOSS_CAUSE_MARKS, 1, since_ns, until_ns);
        else
            add_loss(dropped, PROFD__LOSS_CAUSE__LOSS_CAUSE_SIDEBAND, 1, since_ns, until_ns);
    }
}

void dropped_batches_take(struct dropped_batches *dropped, GArray *events)
{
    for (struct event *loss = dropped->losses; loss < dropped->losses + LOSS_CAUSE_COUNT; loss++) {
        if (loss->value)
            g_array_append_vals(events, loss, 1);
        loss->value = 0;
    }
    g_array_append_vals(events, dropped->gaps->data, dropped->gaps->len);
    g_array_set_size(dropped->gaps, 0);
}
