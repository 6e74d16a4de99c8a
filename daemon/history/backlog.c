#include "daemon/history/backlog.h"

void backlog_add(struct backlog *backlog, struct segment_update *update)
{
    backlog->bytes += update->frames->len;
    struct segment_update *last = g_queue_peek_tail(&backlog->updates);
    if (last && !last->label.ended) {
        g_queue_pop_tail(&backlog->updates);
        g_byte_array_append(last->frames, update->frames->data, update->frames->len);
        g_byte_array_unref(update->frames);
        update->frames = g_steal_pointer(&last->frames);
        update->sample_count += last->sample_count;
        segment_update_free(last);
    }
    g_queue_push_tail(&backlog->updates, update);
}

struct segment_update *backlog_take(struct backlog *backlog)
{
    struct segment_update *update = g_queue_pop_head(&backlog->updates);
    if (update)
        backlog->bytes -= update->frames->len;
    return update;
}

uint64_t backlog_limit(struct backlog *backlog, uint64_t max_bytes)
{
    uint64_t sample_count = 0;
    struct segment_update *placeholder = NULL;
    while (backlog->bytes > max_bytes) {
        const struct segment_update *oldest = g_queue_peek_head(&backlog->updates);
        if (!oldest->label.ended)
            break;
        if (!placeholder)
            placeholder = segment_update_new(&oldest->label);
        placeholder->label.until_ns = oldest->label.until_ns;
        placeholder->label.latest_ns = MAX(placeholder->label.latest_ns, oldest->label.latest_ns);
        sample_count += oldest->sample_count;
        segment_update_free(backlog_take(backlog));
    }
    if (placeholder)
        g_queue_push_head(&backlog->updates, placeholder);
    return sample_count;
}
