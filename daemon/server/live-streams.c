#include "daemon/server/live-streams.h"

#include <sys/pidfd.h>

#include "common/clock.h"
#include "daemon/server/follow-target.h"
#include "daemon/server/late-samples.h"
#include "daemon/server/missed.h"
#include "daemon/server/sample-stream.h"

/* A reader that is this far behind misses its batches until it has caught up. */
#define BACKLOG_MAX_BYTES (4 << 20)
/* A recording cannot be asked for again, so its own samples get more time than names do. */
#define UNWINDING_MAX_NS (30 * NS_PER_S)

struct live_streams {
    sd_event *loop;
    struct recorder *recorder;
    GPtrArray *all; /* struct follower */
};

/* Its times count from boot. */
struct live_stream {
    struct live_streams *followers;
    struct connection *connection;
    struct followed_process target;
    struct reply_filter *filter;
    struct sample_stream *stream;
    uint32_t generation;
    sd_event_source *exit_source;
    sd_event_source *settle_timer;

    int64_t epoch_ns;
    int64_t since_ns;
    int64_t until_ns;        /* INT64_MAX until it is stopped */
    int64_t settle_until_ns; /* 0 while its last waits are being read */
    int64_t settle_deadline_ns;
    bool awaits_exec;
    struct missed *missed;
};

static void update_rates(struct live_streams *followers)
{
    g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(struct followed_process));
    for (size_t i = 0; i < followers->all->len; i++) {
        const struct live_stream *follower = followers->all->pdata[i];
        /* The waits that are open at the end are read after it. */
        if (follower->target.pid && (follower->until_ns == INT64_MAX || follower->target.wall))
            g_array_append_val(targets, follower->target);
    }
    recorder_follow(followers->recorder, (const void *)targets->data, targets->len);
}

static void look_for_exec(struct live_stream *follower, const struct dictionary *dictionary,
                          const struct batch *batch)
{
    for (size_t i = 0; i < batch->events->len && follower->awaits_exec; i++) {
        const struct event *event = &g_array_index(batch->events, struct event, i);
        if (event->kind == EVENT_EXEC && event->time_ns >= follower->since_ns &&
            dictionary_process(dictionary, event->process)->pid == follower->target.pid) {
            follower->since_ns = event->time_ns;
            follower->awaits_exec = false;
        }
    }
}

/* False when none of it is in the range. */
static bool clip_wait(const struct live_stream *follower, struct sample *wait)
{
    int64_t end_ns = MIN(wait->time_ns + wait->weight_ns, follower->until_ns);
    wait->time_ns = MAX(wait->time_ns, follower->since_ns);
    wait->weight_ns = end_ns - wait->time_ns;
    return wait->weight_ns > 0;
}

static void keep_range(const struct live_stream *follower, struct batch *batch)
{
    struct sample *samples = (void *)batch->samples->data;
    size_t kept = 0;
    for (size_t i = 0; i < batch->samples->len && !follower->awaits_exec; i++)
        if (samples[i].flags & SAMPLE_OFF_CPU ? clip_wait(follower, &samples[i])
                                              : samples[i].time_ns >= follower->since_ns &&
                                                    samples[i].time_ns < follower->until_ns)
            samples[kept++] = samples[i];
    g_array_set_size(batch->samples, kept);
}

/* The first fast tick also stands for the slow period that it cut short, before the range began. */
static void clip_weights(const struct live_stream *follower, struct batch *batch)
{
    if (!follower->target.pid)
        return;
    int64_t earliest_ns = follower->since_ns - NS_PER_S / follower->target.frequency_hz;
    for (size_t i = 0; i < batch->samples->len; i++) {
        struct sample *sample = &g_array_index(batch->samples, struct sample, i);
        int64_t room_ns = sample->time_ns - earliest_ns;
        if (sample->flags & SAMPLE_OFF_CPU)
            continue;
        sample->weight_ns = MIN(sample->weight_ns, room_ns);
        sample->stolen_us = MIN(sample->stolen_us, (room_ns - sample->weight_ns) / NS_PER_US);
    }
}

static bool is_behind(const struct live_stream *follower)
{
    size_t waiting_bytes = connection_waiting_bytes(follower->connection);
    const struct account *account = connection_account(follower->connection);
    return follower->until_ns == INT64_MAX &&
           (waiting_bytes >= BACKLOG_MAX_BYTES || account_is_overdrawn(account) ||
            (waiting_bytes && account_is_buffer_full(account)));
}

static void feed(struct live_stream *follower, struct dictionary *dictionary, uint32_t generation,
                 const struct batch *all)
{
    if (follower->generation != generation) {
        reply_filter_restart(follower->filter);
        sample_stream_restart(follower->stream);
        follower->generation = generation;
    }
    look_for_exec(follower, dictionary, all);
    struct batch *batch = reply_filter_apply(follower->filter, dictionary, all);
    keep_range(follower, batch);
    clip_weights(follower, batch);
    if (is_behind(follower)) {
        int64_t now_ns = clock_boot_ns();
        missed_add(follower->missed, batch, MAX(now_ns - NS_PER_S, follower->since_ns), now_ns);
        return;
    }
    missed_take(follower->missed, batch->events);
    sample_stream_send(follower->stream, dictionary, batch);
}

static void on_batch(void *context, struct dictionary *dictionary, uint32_t generation,
                     const struct batch *batch, const struct batch *waits)
{
    struct live_streams *followers = context;
    for (size_t i = 0; i < followers->all->len; i++) {
        struct live_stream *follower = followers->all->pdata[i];
        int64_t since_ns = clock_boot_ns();
        feed(follower, dictionary, generation, batch);
        if (follower->target.wall && !batch_is_empty(waits))
            feed(follower, dictionary, generation, waits);
        account_worked(connection_account(follower->connection), since_ns);
    }
}

/* Nobody knows how many there are. */
static void tell_unread_waits(struct live_stream *follower)
{
    struct event loss = {
        .kind = EVENT_LOSS,
        .cause = PROFD__LOSS_CAUSE__LOSS_CAUSE_WAITS_UNREAD,
        .time_ns = follower->since_ns,
        .duration_ns = MAX(follower->until_ns - follower->since_ns, 0),
        .value = 1,
    };
    sample_stream_send_loss(follower->stream, &loss);
}

/* False when it had better wait once more. */
static bool try_to_end(struct live_stream *follower)
{
    struct recorder *recorder = follower->followers->recorder;
    recorder_flush(recorder);
    struct event late = {0};
    if (!follower->awaits_exec)
        late = late_samples_count(recorder, follower->filter, follower->since_ns,
                                  follower->until_ns, follower->target.wall);
    int64_t now_ns = clock_boot_ns();
    if (late.value && now_ns < follower->until_ns + UNWINDING_MAX_NS) {
        follower->settle_deadline_ns = now_ns + SETTLE_MAX_NS;
        return false;
    }
    sample_stream_send_loss(follower->stream, &late);
    if (!follower->settle_until_ns)
        tell_unread_waits(follower);
    sample_stream_end(follower->stream, follower->until_ns + follower->epoch_ns);
    return true;
}

static int on_settle_timer(sd_event_source *timer, uint64_t, void *context)
{
    struct live_stream *follower = context;
    struct recorder *recorder = follower->followers->recorder;
    if (!follower->settle_until_ns)
        follower->settle_until_ns = follower->target.wall
                                        ? recorder_close_waits(recorder, follower->until_ns)
                                        : follower->until_ns;
    bool is_due =
        (follower->settle_until_ns && recorder_settle(recorder, follower->settle_until_ns)) ||
        clock_boot_ns() >= follower->settle_deadline_ns;
    if (!is_due || !try_to_end(follower)) {
        sd_event_source_set_time_relative(timer, SETTLE_POLL_US);
        return sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
    }
    g_ptr_array_remove(follower->followers->all, follower);
    if (follower->target.wall)
        update_rates(follower->followers);
    return 0;
}

static void stop(struct live_stream *follower)
{
    if (follower->until_ns != INT64_MAX)
        return;
    follower->until_ns = recorder_catch_up(follower->followers->recorder);
    follower->settle_deadline_ns = follower->until_ns + SETTLE_MAX_NS;
    update_rates(follower->followers);
    if (sd_event_add_time(follower->followers->loop, &follower->settle_timer, CLOCK_MONOTONIC, 0, 1,
                          on_settle_timer, follower) < 0)
        connection_fail(follower->connection, "profd is out of memory: try again");
}

static int on_target_exit(sd_event_source *source, int, uint32_t, void *follower)
{
    stop(follower);
    return sd_event_source_set_enabled(source, SD_EVENT_OFF);
}

static void on_request(void *follower, struct connection *connection, const Profd__Request *request)
{
    if (request->kind_case == PROFD__REQUEST__KIND_STOP)
        stop(follower);
    else
        connection_fail(connection, "only a request to stop may come after one to follow");
}

static void on_closed(void *context)
{
    struct live_stream *follower = context;
    bool was_listed = g_ptr_array_remove(follower->followers->all, follower);
    if (follower->until_ns == INT64_MAX || (was_listed && follower->target.wall))
        update_rates(follower->followers);
    sd_event_source_disable_unref(follower->exit_source);
    sd_event_source_disable_unref(follower->settle_timer);
    sample_stream_free(follower->stream);
    reply_filter_free(follower->filter);
    missed_free(follower->missed);
    g_free(follower);
}

/* A pidfd stays with its process, whoever gets the PID next. */
static void stop_at_exit(struct live_stream *follower)
{
    scoped_fd int fd = pidfd_open((pid_t)follower->target.pid, 0);
    if (fd < 0 || sd_event_add_io(follower->followers->loop, &follower->exit_source, fd, EPOLLIN,
                                  on_target_exit, follower) < 0) {
        stop(follower);
        return;
    }
    sd_event_source_set_io_fd_own(follower->exit_source, true);
    g_steal_fd(&fd);
}

void live_streams_add(struct live_streams *followers, struct connection *connection,
                      const Profd__FollowRequest *request)
{
    static const struct connection_handler handler = {.on_request = on_request,
                                                      .on_closed = on_closed};
    const struct peer *peer = connection_peer(connection);
    recorder_catch_up(followers->recorder);
    g_autoptr(GError) error = NULL;
    struct followed_process target;
    if (!follow_target_find(followers->recorder, peer, request, &target, &error) ||
        (target.wall && !recorder_prepare_waits(followers->recorder, &error))) {
        connection_fail(connection, "%s", error->message);
        return;
    }
    if (target.wall) /* loading its programs took a while */
        recorder_catch_up(followers->recorder);
    recorder_flush(followers->recorder); /* earlier losses are not this reader's */

    struct family family = {target.pid, target.start_ns, target.children};
    struct live_stream *follower = g_new(struct live_stream, 1);
    *follower = (struct live_stream){
        .followers = followers,
        .connection = connection,
        .target = target,
        .filter = reply_filter_new(peer, selection_new(), &family),
        .epoch_ns = clock_epoch_ns(),
        .until_ns = INT64_MAX,
        .awaits_exec = request->from_exec && target.pid,
        .missed = missed_new(),
    };
    g_ptr_array_add(followers->all, follower);
    update_rates(followers);
    follower->since_ns = clock_boot_ns();

    struct sampler_state sampler = recorder_state(followers->recorder).sampler;
    struct stream_header header = {
        .since_ns = follower->since_ns + follower->epoch_ns,
        .frequency_hz = MAX(target.frequency_hz, sampler.base_hz),
        .cpu_count = sampler.cpu_count,
        .wall = target.wall,
    };
    follower->stream = sample_stream_begin(connection, &header, follower->epoch_ns);
    connection_set_handler(connection, &handler, follower);
    if (target.pid)
        stop_at_exit(follower);
}

struct live_streams *live_streams_new(sd_event *loop, struct recorder *recorder)
{
    struct live_streams *followers = g_new(struct live_streams, 1);
    *followers = (struct live_streams){loop, recorder, g_ptr_array_new()};
    recorder_listen(recorder, on_batch, followers);
    return followers;
}

void live_streams_free(struct live_streams *followers)
{
    recorder_listen(followers->recorder, NULL, NULL);
    g_ptr_array_unref(followers->all);
    g_free(followers);
}
