#include "daemon/server/history-reply.h"

#include <malloc.h>

#include "common/clock.h"
#include "common/error.h"
#include "daemon/query/history-query.h"
#include "daemon/server/late-samples.h"
#include "daemon/server/pattern-limits.h"

/* While this much is unsent, no more history is read. */
#define READ_AHEAD_BYTES (256 << 10)
/* Requested times are clamped to this, so that sums of times cannot overflow. */
#define REQUEST_TIME_MAX_NS (INT64_MAX / 2)
/* When the disk has not answered for this long, a request fails at once instead of waiting. */
#define STALL_MAX_S 10

enum reply_state {
    /* With waits, it first sweeps and waits for those stacks. That may start the worker of an idle
     * virtual machine, whose stacks the second sweep reads again. */
    REPLY_SWEEPING,
    REPLY_SYMBOLIZING, /* waiting for the last samples' unwind rules and names */
    REPLY_READING,     /* a task of the store is running the query's next step */
    REPLY_PAUSED,      /* waiting for the peer to read, or for the user's time quota */
    REPLY_ENDED,
};

struct history_reply {
    struct connection *connection; /* NULL once it is closed */
    struct account *account;
    struct recorder *recorder;
    struct store *store;
    sd_event_source *timer;
    int64_t symbolize_until_ns;
    int64_t symbolize_deadline_ns;
    enum reply_state state;
    bool wants_samples;

    /* The store's tasks use only these two fields, and the loop leaves them alone meanwhile. */
    struct history_query query;
    GByteArray *records; /* the result of a step */
};

static void set_timer(struct history_reply *reply, uint64_t delay_us)
{
    sd_event_source_set_time_relative(reply->timer, delay_us);
    sd_event_source_set_enabled(reply->timer, SD_EVENT_ONESHOT);
}

static void start_step(struct history_reply *reply);

/* A step that need not wait starts at once, so that it runs while the last one's bytes are sent. */
static void schedule_step(void *context)
{
    struct history_reply *reply = context;
    if (reply->state != REPLY_PAUSED ||
        connection_waiting_bytes(reply->connection) >= READ_AHEAD_BYTES)
        return;
    int64_t delay_ns = account_delay_ns(reply->account);
    if (delay_ns)
        set_timer(reply, delay_ns / NS_PER_US);
    else
        start_step(reply);
}

static void run_cleanup(struct archive *, void *data)
{
    struct history_reply *reply = data;
    history_query_clear(&reply->query);
}

static void run_step(struct archive *archive, void *data)
{
    struct history_reply *reply = data;
    reply->records = history_query_step(&reply->query, archive);
    if (reply->query.has_ended)
        run_cleanup(archive, reply);
}

static void finish_step(void *data, int64_t cpu_ns)
{
    struct history_reply *reply = data;
    g_autoptr(GByteArray) records = g_steal_pointer(&reply->records);
    account_charge_time(reply->account, cpu_ns);
    if (!reply->connection)
        return;
    connection_send(reply->connection, records);
    reply->state = reply->query.has_ended ? REPLY_ENDED : REPLY_PAUSED;
    if (reply->state == REPLY_ENDED)
        connection_finish(reply->connection, NULL);
    schedule_step(reply);
}

static void start_step(struct history_reply *reply)
{
    static const struct store_task_type step = {run_step, finish_step};
    sd_event_source_set_enabled(reply->timer, SD_EVENT_OFF);
    reply->state = REPLY_READING;
    store_submit(reply->store, &step, reply);
}

/* Stores all that has been sampled, and counts the samples that cannot be stored yet. */
static void flush_samples(struct history_reply *reply)
{
    struct history_query *query = &reply->query;
    int64_t start_ns = clock_boot_ns();
    recorder_flush(reply->recorder);
    if (reply->wants_samples) {
        int64_t epoch_ns = clock_epoch_ns();
        struct stretch range = query->question.range;
        query->late_samples = late_samples_count(
            reply->recorder, query->filter, range.since_ns - epoch_ns, range.until_ns - epoch_ns);
        query->late_samples.time_ns += epoch_ns;
    }
    account_charge_time(reply->account, clock_boot_ns() - start_ns);
}

static void sweep(struct history_reply *reply, bool cuts)
{
    int64_t start_ns = clock_boot_ns();
    reply->symbolize_until_ns = recorder_sweep(reply->recorder, cuts);
    account_charge_time(reply->account, clock_boot_ns() - start_ns);
}

static bool is_symbolized(struct history_reply *reply)
{
    return !reply->wants_samples || clock_boot_ns() >= reply->symbolize_deadline_ns ||
           recorder_resolve_until(reply->recorder, reply->symbolize_until_ns,
                                  reply->query.header.wall);
}

static int on_timer(sd_event_source *, uint64_t, void *context)
{
    struct history_reply *reply = context;
    if (reply->state == REPLY_SWEEPING && is_symbolized(reply)) {
        sweep(reply, true);
        reply->state = REPLY_SYMBOLIZING;
    }
    if (reply->state == REPLY_SWEEPING ||
        (reply->state == REPLY_SYMBOLIZING && !is_symbolized(reply))) {
        set_timer(reply, SYMBOLIZE_POLL_US);
        return 0;
    }
    if (reply->state == REPLY_SYMBOLIZING)
        flush_samples(reply);
    start_step(reply);
    return 0;
}

static void finish_cleanup(void *data, int64_t cpu_ns)
{
    struct history_reply *reply = data;
    int64_t start_ns = clock_boot_ns();
    /* Return the decoded segment's pages to the kernel. free() kept them, because they lie between
     * heap blocks that are still in use. The client has its reply by now, and does not wait. */
    malloc_trim(0);
    account_charge_time(reply->account, cpu_ns + clock_boot_ns() - start_ns);
    account_refund(reply->account, RESOURCE_QUERIES);
    g_free(reply);
}

/* A query that has ended is refunded at once, because its client may send the next one. Any other
 * has a file open, and closing that can block, so a task does it. Such a query stays charged until
 * then, which limits how many can pile up behind a stalled disk. */
static void on_closed(void *context)
{
    static const struct store_task_type cleanup = {run_cleanup, finish_cleanup};
    struct history_reply *reply = context;
    reply->connection = NULL;
    sd_event_source_disable_unref(reply->timer);
    if (reply->state == REPLY_ENDED)
        finish_cleanup(reply, 0);
    else
        store_submit(reply->store, &cleanup, reply);
}

static bool check_disk(struct store *store, GError **error)
{
    return store_stalled_s(store) < STALL_MAX_S ||
           error_set(error, ERROR_FAILED,
                     "cannot read history: %s; `record` and `attach` still work",
                     store_usage(store).error);
}

void history_reply_start(sd_event *loop, struct recorder *recorder, struct store *store,
                         struct connection *connection, const Profd__HistoryRequest *request)
{
    static const struct connection_handler handler = {.on_drained = schedule_step,
                                                      .on_closed = on_closed};
    g_autoptr(GError) error = NULL;
    if (!pattern_limits_check(request->selection, &error) || !check_disk(store, &error) ||
        !account_charge(connection_account(connection), RESOURCE_QUERIES, &error)) {
        connection_fail(connection, "%s", error->message);
        return;
    }

    int64_t read_until_ns = recorder_read_rings(recorder);
    int64_t now_ns = read_until_ns + clock_epoch_ns();
    struct sampler_state sampler = recorder_state(recorder).sampler;
    bool wall = request->wall && !request->outline;
    struct history_reply *reply = g_new(struct history_reply, 1);
    *reply = (struct history_reply){
        .connection = connection,
        .account = connection_account(connection),
        .recorder = recorder,
        .store = store,
        .symbolize_deadline_ns = read_until_ns + SYMBOLIZE_WAIT_MAX_NS,
        .state = wall ? REPLY_SWEEPING : REPLY_SYMBOLIZING,
        .wants_samples = !request->outline,
    };
    struct stretch range = {
        request->since_ns ? CLAMP(request->since_ns, 1, REQUEST_TIME_MAX_NS) : 0,
        request->until_ns ? CLAMP(request->until_ns, 1, now_ns) : now_ns,
    };
    history_query_init(&reply->query, request, connection_peer(connection), range);
    reply->query.header.frequency_hz = sampler.base_hz;
    reply->query.header.cpu_count = sampler.cpu_count;
    reply->symbolize_until_ns = range.until_ns - clock_epoch_ns();
    if (wall)
        sweep(reply, false);
    connection_set_handler(connection, &handler, reply);
    if (sd_event_add_time(loop, &reply->timer, CLOCK_MONOTONIC, 0, 1, on_timer, reply) < 0)
        connection_fail(connection, "profd is out of memory: try again");
    else
        sd_event_source_set_priority(reply->timer, SD_EVENT_PRIORITY_IDLE);
}
