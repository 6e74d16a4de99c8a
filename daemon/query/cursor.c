#include "daemon/query/cursor.h"

#include "daemon/history/segment-reader.h"

struct history_cursor {
    const struct index *index;
    int64_t since_ns;
    int64_t until_ns;
    enum detail detail;
    GArray *matches; /* struct index_match */
    guint next_match;
    struct segment_reader *reader;
    struct history_part part;
};

struct history_cursor *history_cursor_new(struct store *store, int64_t since_ns, int64_t until_ns,
                                          enum detail detail)
{
    struct history_cursor *cursor = g_new(struct history_cursor, 1);
    *cursor = (struct history_cursor){
        .index = store_index(store),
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

/* A stretch of no length counts as its moment. */
static bool overlaps(const struct history_cursor *cursor, int64_t time_ns, int64_t duration_ns)
{
    return time_ns < cursor->until_ns &&
           (time_ns >= cursor->since_ns || time_ns + duration_ns > cursor->since_ns);
}

static void clip(const struct history_cursor *cursor, int64_t *time_ns, int64_t *duration_ns)
{
    int64_t end_ns = MIN(*time_ns + *duration_ns, cursor->until_ns);
    *time_ns = MAX(*time_ns, cursor->since_ns);
    *duration_ns = end_ns - *time_ns;
}

static void keep_samples_in_range(const struct history_cursor *cursor, GArray *samples)
{
    guint kept = 0;
    for (guint i = 0; i < samples->len; i++) {
        struct sample sample = g_array_index(samples, struct sample, i);
        bool is_wait = sample.flags & SAMPLE_OFF_CPU;
        if (!overlaps(cursor, sample.time_ns, is_wait ? sample.weight_ns : 0))
            continue;
        if (is_wait)
            clip(cursor, &sample.time_ns, &sample.weight_ns);
        g_array_index(samples, struct sample, kept++) = sample;
    }
    g_array_set_size(samples, kept);
}

static void keep_events_in_range(const struct history_cursor *cursor, GArray *events)
{
    guint kept = 0;
    for (guint i = 0; i < events->len; i++) {
        struct event event = g_array_index(events, struct event, i);
        if (!detail_has_event(cursor->detail, &event))
            continue;
        bool is_about_life = event.kind >= EVENT_START && event.kind <= EVENT_CONNECT;
        if (!is_about_life && !overlaps(cursor, event.time_ns, event.duration_ns))
            continue;
        if (event.kind == EVENT_GAP)
            clip(cursor, &event.time_ns, &event.duration_ns);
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
    /* A segment is read to its end, past the range: names may come at any later point. */
    if (!segment_reader_read(cursor->reader, part->batch))
        g_clear_pointer(&cursor->reader, segment_reader_free);
    keep_samples_in_range(cursor, part->batch->samples);
    keep_events_in_range(cursor, part->batch->events);
    return part;
}
