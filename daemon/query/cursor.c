#include "daemon/query/cursor.h"

#include "daemon/history/segment-reader.h"

struct history_cursor {
    const struct index *index;
    int64_t since_ns;
    int64_t until_ns;
    enum detail detail;
    bool reports_missing_waits;
    GArray *matches; /* struct index_match */
    guint next_match;
    struct segment_reader *reader;
    struct history_part part;
};

struct history_cursor *history_cursor_new(const struct index *index, int64_t since_ns,
                                          int64_t until_ns, enum detail detail)
{
    struct history_cursor *cursor = g_new(struct history_cursor, 1);
    *cursor = (struct history_cursor){
        .index = index,
        .since_ns = MAX(since_ns, 0),
        .until_ns = until_ns ? until_ns : INT64_MAX,
        .detail = detail,
        .matches = g_array_new(FALSE, FALSE, sizeof(struct index_match)),
        .part.batch = batch_new(),
    };
    if (cursor->since_ns < cursor->until_ns)
        index_search(cursor->index, cursor->since_ns, cursor->until_ns, cursor->matches,
                     cursor->part.batch->events);
    return cursor;
}

void history_cursor_report_missing_waits(struct history_cursor *cursor)
{
    cursor->reports_missing_waits = true;
}

void history_cursor_free(struct history_cursor *cursor)
{
    if (!cursor)
        return;
    segment_reader_free(cursor->reader);
    dictionary_free(cursor->part.dictionary);
    batch_free(cursor->part.batch);
    g_array_unref(cursor->matches);
    g_free(cursor);
}

/* An event without a duration overlaps the range if its time is in the range. */
static bool overlaps(const struct history_cursor *cursor, const struct event *event)
{
    return event->time_ns < cursor->until_ns &&
           (event->time_ns >= cursor->since_ns ||
            event->time_ns + event->duration_ns > cursor->since_ns);
}

static void clip_gap(const struct history_cursor *cursor, struct event *gap)
{
    int64_t end_ns = MIN(gap->time_ns + gap->duration_ns, cursor->until_ns);
    gap->time_ns = MAX(gap->time_ns, cursor->since_ns);
    gap->duration_ns = end_ns - gap->time_ns;
}

static void keep_events_in_range(const struct history_cursor *cursor, GArray *events)
{
    guint kept = 0;
    for (guint i = 0; i < events->len; i++) {
        struct event event = g_array_index(events, struct event, i);
        if (!detail_has_event(cursor->detail, &event))
            continue;
        if (!event_is_lifecycle(&event) && !overlaps(cursor, &event))
            continue;
        if (event.kind == EVENT_GAP)
            clip_gap(cursor, &event);
        g_array_index(events, struct event, kept++) = event;
    }
    g_array_set_size(events, kept);
}

static void renew_dictionary(struct history_part *part)
{
    dictionary_free(part->dictionary);
    part->dictionary = dictionary_new();
    part->new_dictionary = true;
}

struct history_part *history_cursor_next(struct history_cursor *cursor)
{
    struct history_part *part = &cursor->part;
    /* The gaps between segments come first. */
    if (!part->dictionary && !batch_is_empty(part->batch)) {
        renew_dictionary(part);
        return part;
    }

    batch_clear(part->batch);
    part->new_dictionary = false;
    if (!cursor->reader) {
        if (cursor->next_match == cursor->matches->len)
            return NULL;
        renew_dictionary(part);
        const struct index_match *match =
            &g_array_index(cursor->matches, struct index_match, cursor->next_match++);
        cursor->reader = segment_reader_new(cursor->index, match, part->dictionary, cursor->detail);
    }
    /* A segment is read to its end, even past the range, because any later chunk may bring
     * names. */
    if (!segment_reader_read(cursor->reader, part->batch)) {
        struct event missing = segment_reader_missing_waits(cursor->reader);
        if (missing.value && cursor->reports_missing_waits)
            g_array_append_val(part->batch->events, missing);
        g_clear_pointer(&cursor->reader, segment_reader_free);
    }
    batch_clip_samples(part->batch, cursor->since_ns, cursor->until_ns);
    keep_events_in_range(cursor, part->batch->events);
    return part;
}
