#include "daemon/server/live-streams.h"

#include <sys/pidfd.h>

#include "common/clock.h"
#include "daemon/os/timer.h"
#include "daemon/query/reply-encoder.h"
#include "daemon/server/dropped-batches.h"
#include "daemon/server/follow-request.h"
#include "daemon/server/late-samples.h"

/* While this much is unsent, a stream's batches are dropped and counted. */
#define BACKLOG_MAX_BYTES (4 << 20)
/* A stopped stream waits up to this long for its samples to be unwound. This is longer than
 * SYMBOLIZE_WAIT_MAX_NS because, unlike a history query, a live stream cannot be requested
 * again. */
#define UNWINDING_MAX_NS (30 * NS_PER_S)
/* How soon a process that comes to match a stream's selection gets the stream's rate. */
#define UPDATE_INTERVAL_MS 100

struct live_streams {
    sd_event *loop;
    struct recorder *recorder;
    GPtrArray *all; /* struct live_stream */
};

/* Times count from boot. */
struct live_stream {
    struct live_streams *streams;
    struct connection *connection;
    struct follow_target *target;
    struct reply_filter *filter;
    struct reply_encoder *encoder;
    uint32_t generation;          /* of the dictionary that the filter and the encoder last used */
    sd_event_source *exit_source; /* of one member at a time, which needs only one descriptor */
    uint32_t watched_pid;
    sd_event_source *update_timer;
    sd_event_source *end_timer;

    int64_t epoch_ns;
    int64_t since_ns;
    int64_t until_ns;           /* INT64_MAX until the stream is stopped */
    int64_t symbolize_until_ns; /* 0 while the last waits are being read */
    int64_t deadline_ns;
    uint32_t exec_pid; /* the process whose exec the stream waits for, or 0 */
    struct dropped_batches *dropped;
};

static void update_rates(struct live_streams *streams, bool describes)
{
    g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(struct followed_process));
    bool has_sweep_readers = false;
    for (size_t i = 0; i < streams->all->len; i++) {
        const struct live_stream *stream = streams->all->pdata[i];
        has_sweep_readers |= stream->target->stalls && stream->until_ns == INT64_MAX;
        /* A stopped stream that wants waits stays followed, because its open waits are read after
         * the stop. */
        if (stream->until_ns == INT64_MAX || stream->target->wall)
            follow_target_list(stream->target, targets);
    }
    recorder_set_sweep_readers(streams->recorder, has_sweep_readers);
    recorder_follow(streams->recorder, (const void *)targets->data, targets->len, describes);
}

static void look_for_exec(struct live_stream *stream, const struct dictionary *dictionary,
                          const struct batch *batch)
{
    for (size_t i = 0; i < batch->events->len && stream->exec_pid; i++) {
        const struct event *event = &g_array_index(batch->events, struct event, i);
        if (event->kind == EVENT_EXEC && event->time_ns >= stream->since_ns &&
            dictionary_process(dictionary, event->process)->pid == stream->exec_pid) {
            stream->since_ns = event->time_ns;
            stream->exec_pid = 0;
        }
    }
}

/* A sample's weight is the time since the previous tick, so the first sample at the stream's higher
 * rate includes time from before the stream began. This cuts weights so that they reach back at
 * most one period of the stream's rate before `since_ns`. */
static void clip_weights(const struct live_stream *stream, struct batch *batch)
{
    if (stream->target->is_everything)
        return;
    int64_t earliest_ns = stream->since_ns - NS_PER_S / stream->target->frequency_hz;
    for (size_t i = 0; i < batch->samples->len; i++) {
        struct sample *sample = &g_array_index(batch->samples, struct sample, i);
        int64_t room_ns = sample->time_ns - earliest_ns;
        if (sample->flags & SAMPLE_OFF_CPU)
            continue;
        sample->weight_ns = MIN(sample->weight_ns, room_ns);
        sample->stolen_us = MIN(sample->stolen_us, (room_ns - sample->weight_ns) / NS_PER_US);
    }
}

static bool is_behind(const struct live_stream *stream)
{
    size_t waiting_bytes = connection_waiting_bytes(stream->connection);
    const struct account *account = connection_account(stream->connection);
    return stream->until_ns == INT64_MAX &&
           (waiting_bytes >= BACKLOG_MAX_BYTES || account_is_overdrawn(account) ||
            (waiting_bytes && account_is_buffer_full(account)));
}

static void send_encoded(struct live_stream *stream)
{
    g_autoptr(GByteArray) records = reply_encoder_take(stream->encoder);
    connection_send(stream->connection, records);
}

static void send_batch(struct live_stream *stream, struct dictionary *dictionary,
                       uint32_t generation, const struct batch *all)
{
    if (stream->generation != generation) {
        reply_filter_restart(stream->filter);
        reply_encoder_restart(stream->encoder);
        stream->generation = generation;
    }
    look_for_exec(stream, dictionary, all);
    struct batch *batch = reply_filter_apply(stream->filter, dictionary, all);
    if (stream->exec_pid)
        g_array_set_size(batch->samples, 0);
    batch_clip_samples(batch, stream->since_ns, stream->until_ns);
    clip_weights(stream, batch);
    if (is_behind(stream)) {
        int64_t now_ns = clock_boot_ns();
        dropped_batches_add(stream->dropped, batch, MAX(now_ns - NS_PER_S, stream->since_ns),
                            now_ns);
        return;
    }
    dropped_batches_take(stream->dropped, batch->events);
    reply_encoder_add(stream->encoder, dictionary, batch);
    send_encoded(stream);
}

static void on_batch(void *context, const struct batch_update *update)
{
    struct live_streams *streams = context;
    for (size_t i = 0; i < streams->all->len; i++) {
        struct live_stream *stream = streams->all->pdata[i];
        int64_t since_ns = clock_boot_ns();
        send_batch(stream, update->dictionary, update->generation, update->batch);
        account_charge_time(connection_account(stream->connection), clock_boot_ns() - since_ns);
    }
}

/* The number of unread waits is unknown, so the loss counts one. */
static void report_unread_waits(struct live_stream *stream)
{
    struct event loss = {
        .kind = EVENT_LOSS,
        .cause = PROFD__LOSS_CAUSE__LOSS_CAUSE_WAITS_UNREAD,
        .time_ns = stream->since_ns,
        .duration_ns = MAX(stream->until_ns - stream->since_ns, 0),
        .value = 1,
    };
    reply_encoder_add_loss(stream->encoder, &loss);
}

/* Sends the stream's last record, `End`. Returns false instead if the stream should wait longer for
 * its samples to be unwound. */
static bool try_to_end(struct live_stream *stream)
{
    struct recorder *recorder = stream->streams->recorder;
    recorder_flush(recorder);
    struct event late = {0};
    if (!stream->exec_pid)
        late = late_samples_count(recorder, stream->filter, stream->since_ns, stream->until_ns);
    int64_t now_ns = clock_boot_ns();
    if (late.value && now_ns < stream->until_ns + UNWINDING_MAX_NS) {
        stream->deadline_ns = now_ns + SYMBOLIZE_WAIT_MAX_NS;
        return false;
    }
    reply_encoder_add_loss(stream->encoder, &late);
    if (!stream->symbolize_until_ns)
        report_unread_waits(stream);
    reply_encoder_end(stream->encoder, stream->until_ns + stream->epoch_ns);
    send_encoded(stream);
    connection_finish(stream->connection, NULL);
    return true;
}

/* Reads the waits that are still open. Returns the time up to which the stream needs names, or 0 if
 * that has to be tried again. */
static int64_t read_last_waits(struct live_stream *stream)
{
    struct recorder *recorder = stream->streams->recorder;
    if (stream->target->wall)
        return recorder_close_traced(recorder, stream->until_ns);
    if (!stream->target->stalls)
        return stream->until_ns;
    int64_t since_ns = clock_boot_ns();
    int64_t swept_ns = recorder_sweep(recorder, true);
    account_charge_time(connection_account(stream->connection), clock_boot_ns() - since_ns);
    return swept_ns;
}

static int on_end_timer(sd_event_source *timer, uint64_t, void *context)
{
    struct live_stream *stream = context;
    struct recorder *recorder = stream->streams->recorder;
    if (!stream->symbolize_until_ns)
        stream->symbolize_until_ns = read_last_waits(stream);
    bool with_waits = stream->target->wall || stream->target->stalls;
    bool is_due = (stream->symbolize_until_ns &&
                   recorder_resolve_until(recorder, stream->symbolize_until_ns, with_waits)) ||
                  clock_boot_ns() >= stream->deadline_ns;
    if (!is_due || !try_to_end(stream)) {
        sd_event_source_set_time_relative(timer, SYMBOLIZE_POLL_US);
        return sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
    }
    g_ptr_array_remove(stream->streams->all, stream);
    if (stream->target->wall)
        update_rates(stream->streams, true);
    return 0;
}

static void stop(struct live_stream *stream)
{
    if (stream->until_ns != INT64_MAX)
        return;
    stream->until_ns = recorder_read_rings(stream->streams->recorder);
    stream->deadline_ns = stream->until_ns + SYMBOLIZE_WAIT_MAX_NS;
    update_rates(stream->streams, true);
    if (sd_event_add_time(stream->streams->loop, &stream->end_timer, CLOCK_MONOTONIC, 0, 1,
                          on_end_timer, stream) < 0)
        connection_fail(stream->connection, "profd is out of memory: try again");
}

static void on_request(void *stream, struct connection *connection, const Profd__Request *request)
{
    if (request->kind_case == PROFD__REQUEST__KIND_STOP)
        stop(stream);
    else
        connection_fail(connection, "only a StopRequest may come after a FollowRequest");
}

static void on_closed(void *context)
{
    struct live_stream *stream = context;
    bool was_listed = g_ptr_array_remove(stream->streams->all, stream);
    if (stream->until_ns == INT64_MAX || (was_listed && stream->target->wall))
        update_rates(stream->streams, true);
    sd_event_source_disable_unref(stream->exit_source);
    sd_event_source_disable_unref(stream->update_timer);
    sd_event_source_disable_unref(stream->end_timer);
    reply_encoder_free(stream->encoder);
    reply_filter_free(stream->filter);
    follow_target_free(stream->target);
    dropped_batches_free(stream->dropped);
    g_free(stream);
}

static void update_members(struct live_stream *stream)
{
    int64_t since_ns = clock_boot_ns();
    struct recorder *recorder = stream->streams->recorder;
    recorder_read_rings(recorder);
    if (follow_target_update(stream->target, recorder, connection_peer(stream->connection)))
        update_rates(stream->streams, false);
    account_charge_time(connection_account(stream->connection), clock_boot_ns() - since_ns);
}

static int on_member_exit(sd_event_source *, int, uint32_t, void *context);

/* Stops the stream if no member is left. Uses a pidfd, which still refers to the same process if
 * the PID is reused. */
static void watch_a_member(struct live_stream *stream)
{
    stream->exit_source = sd_event_source_disable_unref(stream->exit_source);
    for (struct follow_member *member; (member = follow_target_live_member(stream->target));) {
        scoped_fd int fd = pidfd_open((pid_t)member->pid, 0);
        if (fd >= 0 && sd_event_add_io(stream->streams->loop, &stream->exit_source, fd, EPOLLIN,
                                       on_member_exit, stream) >= 0) {
            sd_event_source_set_io_fd_own(stream->exit_source, true);
            g_steal_fd(&fd);
            stream->watched_pid = member->pid;
            return;
        }
        member->has_exited = true;
    }
    stop(stream);
}

static int on_member_exit(sd_event_source *source, int, uint32_t, void *context)
{
    struct live_stream *stream = context;
    struct follow_member *member = follow_target_member(stream->target, stream->watched_pid);
    if (member)
        member->has_exited = true;
    /* It may have started its successor just before, so the next update decides. */
    if (stream->update_timer)
        return sd_event_source_set_enabled(source, SD_EVENT_OFF);
    if (follow_target_live_member(stream->target))
        update_members(stream);
    watch_a_member(stream);
    return 0;
}

static int on_update_timer(sd_event_source *timer, uint64_t, void *context)
{
    struct live_stream *stream = context;
    if (stream->until_ns != INT64_MAX)
        return 0;
    timer_arm(timer, UPDATE_INTERVAL_MS);
    if (account_is_overdrawn(connection_account(stream->connection)))
        return 0;
    update_members(stream);
    const struct follow_member *watched = follow_target_member(stream->target, stream->watched_pid);
    if (stream->exit_source && (!watched || watched->has_exited))
        watch_a_member(stream);
    return 0;
}

static void watch_members(struct live_stream *stream)
{
    if (stream->target->selection) {
        stream->update_timer = timer_new(stream->streams->loop, on_update_timer, stream);
        timer_arm(stream->update_timer, UPDATE_INTERVAL_MS);
    }
    if (!stream->target->is_everything && !stream->target->outlives_members)
        watch_a_member(stream);
}

void live_streams_add(struct live_streams *streams, struct connection *connection,
                      const Profd__FollowRequest *request)
{
    static const struct connection_handler handler = {.on_request = on_request,
                                                      .on_closed = on_closed};
    const struct peer *peer = connection_peer(connection);
    int64_t chosen_ns = recorder_read_rings(streams->recorder);
    g_autoptr(GError) error = NULL;
    g_autoptr(GByteArray) choice = g_byte_array_new();
    struct follow_target *target =
        follow_request_resolve(streams->recorder, peer, request, choice, &error);
    connection_send(connection, choice);
    if (!target || (target->wall && !recorder_prepare_tracing(streams->recorder, &error))) {
        connection_fail(connection, "%s", error->message);
        follow_target_free(target);
        return;
    }
    if (target->wall) /* loading the BPF programs for waits took a while */
        recorder_read_rings(streams->recorder);
    recorder_flush(streams->recorder); /* so that earlier losses stay out of this stream */

    struct live_stream *stream = g_new(struct live_stream, 1);
    *stream = (struct live_stream){
        .streams = streams,
        .connection = connection,
        .target = target,
        .filter = follow_target_filter(target, peer, chosen_ns),
        .epoch_ns = clock_epoch_ns(),
        .until_ns = INT64_MAX,
        .exec_pid = request->from_exec ? target->first_pid : 0,
        .dropped = dropped_batches_new(),
    };
    reply_filter_set_kinds(stream->filter, SAMPLES_OF_CPU |
                                               (target->wall ? SAMPLES_OF_TRACED_WAITS : 0) |
                                               (target->stalls ? SAMPLES_OF_SWEPT_WAITS : 0));
    g_ptr_array_add(streams->all, stream);
    update_rates(streams, true);
    stream->since_ns = clock_boot_ns();

    struct sampler_state sampler = recorder_state(streams->recorder).sampler;
    struct reply_header header = {
        .since_ns = stream->since_ns + stream->epoch_ns,
        .frequency_hz = MAX(target->frequency_hz, sampler.base_hz),
        .cpu_count = sampler.cpu_count,
        .own_processes_only = !peer->privileged,
        .wall = target->wall || target->stalls,
        .stalls = target->stalls,
    };
    stream->encoder = reply_encoder_new(&header, stream->epoch_ns);
    send_encoded(stream);
    connection_set_handler(connection, &handler, stream);
    watch_members(stream);
}

struct live_streams *live_streams_new(sd_event *loop, struct recorder *recorder)
{
    struct live_streams *streams = g_new(struct live_streams, 1);
    *streams = (struct live_streams){loop, recorder, g_ptr_array_new()};
    static const struct subscriber subscriber = {.on_batch = on_batch};
    recorder_subscribe(recorder, &subscriber, streams);
    return streams;
}

void live_streams_free(struct live_streams *streams)
{
    recorder_unsubscribe(streams->recorder, streams);
    g_ptr_array_unref(streams->all);
    g_free(streams);
}
