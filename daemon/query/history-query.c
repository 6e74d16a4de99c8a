#include "daemon/query/history-query.h"

#include "daemon/query/cursor.h"
#include "daemon/query/merged-totals.h"
#include "daemon/query/process-limit.h"

/* A step ends at either limit, because writes and other queries are waiting for the archive. */
#define STEP_US 4000
#define STEP_BYTES (128 << 10)
#define PROGRESS_INTERVAL_US 100000

static unsigned choose_contents(const Profd__HistoryRequest *request)
{
    bool wall = request->wall && !request->outline;
    bool has_events = !(request->outline && request->totals_only) && !request->pools_processes;
    const bool is_wanted[CONTENT_COUNT] = {
        [CONTENT_NOTES] = true,
        [CONTENT_CPU] = !request->outline && !(wall && request->waits_only),
        [CONTENT_WAITS] = wall,
        [CONTENT_LIFECYCLE] = has_events && !request->no_lifecycle,
        [CONTENT_REGIONS] = has_events && !request->no_regions,
        [CONTENT_TOTALS] = request->outline && !request->no_totals,
    };
    unsigned contents = 0;
    for (int content = 0; content < CONTENT_COUNT; content++)
        contents |= is_wanted[content] ? CONTENT_BIT(content) : 0;
    return contents;
}

void history_query_init(struct history_query *query, const Profd__HistoryRequest *request,
                        const struct peer *peer, struct stretch range)
{
    struct selection *selection = selection_from_message(request->selection);
    unsigned contents = choose_contents(request);
    bool wall = contents & CONTENT_BIT(CONTENT_WAITS);
    *query = (struct history_query){
        .question = {range, contents,
                     request->enough_samples
                         ?: request->outline ? UINT32_MAX
                                             : 0,
                     request->enough_regions, request->exact, selection, &query->peer},
        .header = {.own_processes_only = !peer->privileged, .wall = wall, .stalls = wall},
        .filter = reply_filter_new(peer, selection, NULL),
        .peer = *peer,
        .merges_totals = request->outline && request->totals_only,
        .totals_key = (enum totals_key)request->totals_key,
        .process_limit = request->pools_processes ? process_limit_new() : NULL,
        .progress_us = request->progress ? g_get_monotonic_time() + PROGRESS_INTERVAL_US : 0,
    };
    reply_filter_set_kinds(query->filter,
                           (wall ? SAMPLES_OF_SWEPT_WAITS : 0) |
                               (contents & CONTENT_BIT(CONTENT_CPU) ? SAMPLES_OF_CPU : 0));
}

static bool begin(struct history_query *query, struct archive *archive, GError **error)
{
    struct stretch range = query->question.range;
    query->cursor = history_cursor_new(archive_index(archive), &query->question, error);
    if (!query->cursor)
        return false;
    struct store_usage usage = archive_usage(archive);
    bool is_thinned = query->question.enough_samples && !query->question.exact;
    int64_t start_ns = is_thinned ? usage.since_ns : usage.detail_since_ns;
    query->header.since_ns = MIN(range.since_ns ?: start_ns, range.until_ns);
    query->encoder = reply_encoder_new(&query->header, 0);
    reply_encoder_add_loss(query->encoder, &query->late_samples);
    return true;
}

/* The plan does not know the processes of raw segments. One that has samples there is in no pool.
 */
static void report_hidden(struct history_query *query)
{
    const struct selection *selection = query->question.selection;
    struct stretch hidden = history_cursor_hidden(query->cursor);
    if (stretch_is_empty(hidden) ||
        (query->has_sent_samples && selection->pids->len + selection->tids->len == 1))
        return;
    reply_encoder_add_loss(query->encoder,
                           &(struct event){hidden.since_ns, hidden.until_ns - hidden.since_ns, 1,
                                           EVENT_THINNED, .cause = THINNED_SELECTION});
}

static void encode_next_part(struct history_query *query)
{
    struct history_part *part = history_cursor_next(query->cursor);
    if (!part) {
        report_hidden(query);
        reply_encoder_end(query->encoder, query->question.range.until_ns);
        query->has_ended = true;
        return;
    }
    if (part->new_dictionary) {
        reply_filter_restart(query->filter);
        reply_encoder_restart(query->encoder);
    }
    if (part->new_dictionary && query->process_limit)
        process_limit_restart(query->process_limit);
    struct batch *shown = reply_filter_apply(query->filter, part->dictionary, part->batch);
    query->has_sent_samples |= shown->samples->len > 0;
    if (query->merges_totals)
        totals_merge(part->dictionary, shown->events, query->totals_key);
    if (query->process_limit)
        process_limit_apply(query->process_limit, part->dictionary, shown->samples);
    reply_encoder_add(query->encoder, part->dictionary, shown);
    if (query->progress_us && g_get_monotonic_time() >= query->progress_us) {
        reply_encoder_add_progress(query->encoder, part->read_bytes, part->total_bytes);
        query->progress_us = g_get_monotonic_time() + PROGRESS_INTERVAL_US;
    }
}

GByteArray *history_query_step(struct history_query *query, struct archive *archive)
{
    int64_t deadline_us = g_get_monotonic_time() + STEP_US;
    g_autoptr(GError) error = NULL;
    if (!query->cursor && !begin(query, archive, &error)) {
        query->has_ended = true;
        return reply_encode_failure(error->message);
    }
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
    g_clear_pointer(&query->process_limit, process_limit_free);
}
