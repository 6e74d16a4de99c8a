#include "daemon/query/history-query.h"

#include "daemon/query/cursor.h"
#include "daemon/query/merged-totals.h"

/* A step ends at either limit, because writes and other queries are waiting for the archive. */
#define STEP_US 2000
#define STEP_BYTES (128 << 10)

static void begin(struct history_query *query, struct archive *archive)
{
    int64_t since_ns = query->header.since_ns;
    query->cursor =
        history_cursor_new(archive_index(archive), since_ns, query->until_ns, query->detail);
    if (query->header.wall)
        history_cursor_report_missing_waits(query->cursor);
    struct reply_header header = query->header;
    header.since_ns = MIN(since_ns ? since_ns : archive_usage(archive).since_ns, query->until_ns);
    query->encoder = reply_encoder_new(&header, 0);
    reply_encoder_add_loss(query->encoder, &query->late_samples);
}

static void encode_next_part(struct history_query *query)
{
    struct history_part *part = history_cursor_next(query->cursor);
    if (!part) {
        reply_encoder_end(query->encoder, query->until_ns);
        query->has_ended = true;
        return;
    }
    if (part->new_dictionary) {
        reply_filter_restart(query->filter);
        reply_encoder_restart(query->encoder);
    }
    struct batch *shown = reply_filter_apply(query->filter, part->dictionary, part->batch);
    if (query->detail == DETAIL_TOTALS)
        totals_merge(part->dictionary, shown->events, query->totals_key);
    reply_encoder_add(query->encoder, part->dictionary, shown);
}

GByteArray *history_query_step(struct history_query *query, struct archive *archive)
{
    int64_t deadline_us = g_get_monotonic_time() + STEP_US;
    if (!query->cursor)
        begin(query, archive);
    do {
        encode_next_part(query);
    } while (!query->has_ended && reply_encoder_bytes(query->encoder) < STEP_BYTES &&
             g_get_monotonic_time() < deadline_us);
    return reply_encoder_take(query->encoder);
}

void history_query_clear(struct history_query *query)
{
    g_clear_pointer(&query->cursor, history_cursor_free);
    g_clear_pointer(&query->encoder, reply_encoder_free);
    g_clear_pointer(&query->filter, reply_filter_free);
}
