#include "daemon/server/history-reply.h"

#include <malloc.h>

#include "common/clock.h"
#include "common/error.h"
#include "daemon/query/cursor.h"
#include "daemon/query/name-totals.h"
#include "daemon/server/late-samples.h"
#include "daemon/server/sample-stream.h"

/* With this much unsent, no more is read until the peer has taken it. */
#define READ_AHEAD_BYTES (256 << 10)
/* Moments are refused beyond this, so that sums of them cannot overflow. */
#define REQUEST_TIME_MAX_NS (INT64_MAX / 2)
/* Every pattern is tried on every thread of a chunk, in one step of the loop. */
#define PATTERNS_MAX 256
#define PATTERNS_MAX_BYTES 8192

struct history_reply {
    struct connection *connection;
    struct recorder *recorder;
    struct store *store;
    sd_event_source *timer;
    struct reply_filter *filter;
    int64_t since_ns; /* Unix time, as is `until_ns` */
    int64_t until_ns;
    int64_t deadline_ns;
    enum detail detail;

    /* Once the range has settled. */
    struct history_cursor *cursor;
    struct sample_stream *stream;
};

static void step_after(struct history_reply *reply, uint64_t delay_us)
{
    sd_event_source_set_time_relative(reply->timer, delay_us);
    sd_event_source_set_enabled(reply->timer, SD_EVENT_ONESHOT);
}

static void report_late_samples(struct history_reply *reply)
{
    int64_t epoch_ns = clock_epoch_ns();
    struct event late =
        late_samples_count(reply->recorder, reply->filter, reply->since_ns - epoch_ns,
                           reply->until_ns - epoch_ns, false);
    late.time_ns += epoch_ns;
    sample_stream_send_loss(reply->stream, &late);
}

static void begin(struct history_reply *reply)
{
    recorder_flush(reply->recorder);
    struct sampler_state sampler = recorder_state(reply->recorder).sampler;
    int64_t since_ns = reply->since_ns ? reply->since_ns : store_usage(reply->store).since_ns;
    struct stream_header header = {
        .since_ns = MIN(since_ns, reply->until_ns),
        .frequency_hz = sampler.base_hz,
        .cpu_count = sampler.cpu_count,
    };
    reply->stream = sample_stream_begin(reply->connection, &header, 0);
    if (reply->detail == DETAIL_SAMPLES)
        report_late_samples(reply);
    reply->cursor =
        history_cursor_new(reply->store, reply->since_ns, reply->until_ns, reply->detail);
}

/* False at the end. */
static bool send_part(struct history_reply *reply)
{
    struct history_part *part = history_cursor_next(reply->cursor);
    if (!part) {
        sample_stream_end(reply->stream, reply->until_ns);
        return false;
    }
    if (part->new_dictionary) {
        reply_filter_restart(reply->filter);
        sample_stream_restart(reply->stream);
    }
    struct batch *shown = reply_filter_apply(reply->filter, part->dictionary, part->batch);
    if (reply->detail == DETAIL_TOTALS)
        name_totals_merge(part->dictionary, shown->events);
    sample_stream_send(reply->stream, part->dictionary, shown);
    return true;
}

static int on_step(sd_event_source *, uint64_t, void *context)
{
    struct history_reply *reply = context;
    int64_t now_ns = clock_boot_ns();
    if (!reply->cursor) {
        if (reply->detail == DETAIL_SAMPLES && now_ns < reply->deadline_ns &&
            !recorder_settle(reply->recorder, reply->until_ns - clock_epoch_ns())) {
            step_after(reply, SYMBOLIZE_POLL_US);
            return 0;
        }
        begin(reply);
    }

    bool more = send_part(reply);
    struct account *account = connection_account(reply->connection);
    account_worked(account, now_ns);
    if (more && connection_waiting_bytes(reply->connection) < READ_AHEAD_BYTES)
        step_after(reply, account_delay_ns(account) / NS_PER_US);
    return 0;
}

static void on_drained(void *context)
{
    struct history_reply *reply = context;
    step_after(reply, account_delay_ns(connection_account(reply->connection)) / NS_PER_US);
}

static void on_closed(void *context)
{
    struct history_reply *reply = context;
    struct account *account = connection_account(reply->connection);
    int64_t start_ns = clock_boot_ns();
    account_refund(account, RESOURCE_QUERIES);
    sd_event_source_disable_unref(reply->timer);
    g_clear_pointer(&reply->cursor, history_cursor_free);
    g_clear_pointer(&reply->stream, sample_stream_free);
    reply_filter_free(reply->filter);
    g_free(reply);
    /* Its decoded segment lay between blocks that stay, where free() returns nothing. */
    malloc_trim(0);
    account_worked(account, start_ns);
}

static size_t sum_bytes(const ProtobufCBinaryData *patterns, size_t count)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += patterns[i].len;
    return bytes;
}

static bool check_patterns(const Profd__Selection *selection, GError **error)
{
    if (!selection)
        return true;
    size_t count = selection->n_processes + selection->n_threads + selection->n_units;
    size_t bytes = sum_bytes(selection->processes, selection->n_processes) +
                   sum_bytes(selection->threads, selection->n_threads) +
                   sum_bytes(selection->units, selection->n_units);
    return (count <= PATTERNS_MAX && bytes <= PATTERNS_MAX_BYTES) ||
           error_set(error, ERROR_FAILED,
                     "give at most %d of --process, --thread and --unit, in %d bytes together",
                     PATTERNS_MAX, PATTERNS_MAX_BYTES);
}

void history_reply_start(sd_event *loop, struct recorder *recorder, struct store *store,
                         struct connection *connection, const Profd__HistoryRequest *request)
{
    static const struct connection_handler handler = {.on_drained = on_drained,
                                                      .on_closed = on_closed};
    g_autoptr(GError) error = NULL;
    if (!check_patterns(request->selection, &error) ||
        !account_charge(connection_account(connection), RESOURCE_QUERIES, &error)) {
        connection_fail(connection, "%s", error->message);
        return;
    }

    int64_t read_until_ns = recorder_catch_up(recorder);
    int64_t now_ns = read_until_ns + clock_epoch_ns();
    enum detail outline_detail = request->totals_only ? DETAIL_TOTALS : DETAIL_OUTLINE;
    struct history_reply *reply = g_new(struct history_reply, 1);
    *reply = (struct history_reply){
        .connection = connection,
        .recorder = recorder,
        .store = store,
        .filter = reply_filter_new(connection_peer(connection),
                                   selection_from_message(request->selection), NULL),
        .since_ns = request->since_ns ? CLAMP(request->since_ns, 1, REQUEST_TIME_MAX_NS) : 0,
        .until_ns = request->until_ns ? CLAMP(request->until_ns, 1, now_ns) : now_ns,
        .deadline_ns = read_until_ns + SYMBOLIZE_WAIT_MAX_NS,
        .detail = request->outline ? outline_detail : DETAIL_SAMPLES,
    };
    connection_set_handler(connection, &handler, reply);
    if (sd_event_add_time(loop, &reply->timer, CLOCK_MONOTONIC, 0, 1, on_step, reply) < 0)
        connection_fail(connection, "profd is out of memory: try again");
    else
        sd_event_source_set_priority(reply->timer, SD_EVENT_PRIORITY_IDLE);
}
