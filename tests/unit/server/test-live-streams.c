/* What a client of `attach` or `record` is sent, from its request to the End. Times count from the
 * start of the test. */
#include <sys/wait.h>

#include "tests/unit/server/server-fixture.h"

#define LOSS(cause) PROFD__LOSS_CAUSE__LOSS_CAUSE_##cause
#define ADD_SAMPLE(daemon, ...) daemon_add_sample(daemon, (struct sample){__VA_ARGS__})
#define ADD_WAIT(daemon, ...) \
    ADD_SAMPLE(daemon, .flags = SAMPLE_OFF_CPU | SAMPLE_TRACED, __VA_ARGS__)
#define ADD_EVENT(daemon, ...) daemon_add_event(daemon, (struct event){__VA_ARGS__})
#define FOLLOW(daemon, uid, ...) \
    follow(daemon, uid, (Profd__FollowRequest){.frequency_hz = 1000, __VA_ARGS__})

static struct client *follow(struct daemon *daemon, uint32_t uid, Profd__FollowRequest request)
{
    request.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&profd__follow_request__descriptor);
    return client_new(
        daemon, uid,
        (Profd__Request){.kind_case = PROFD__REQUEST__KIND_FOLLOW, .follow = &request});
}

/* The stream ends in a later turn of the loop, and not while the recorder has waiting samples. */
static void stop_at(struct client *client, int64_t time_ns)
{
    daemon_set_clock(time_ns);
    Profd__StopRequest stop = PROFD__STOP_REQUEST__INIT;
    client_send(client, (Profd__Request){.kind_case = PROFD__REQUEST__KIND_STOP, .stop = &stop});
}

/* Lets a stream that is waiting to end look at the recorder again. */
static void poll_at(struct client *client, int64_t time_ns)
{
    daemon_set_clock(time_ns);
    daemon_run(client->daemon);
    sd_event_run(client->daemon->loop, UINT64_MAX);
    client_read(client);
}

/* Makes the samples that were added wait for unwind rules. The caller frees the result. */
static GArray *hold_samples(struct daemon *daemon)
{
    GArray *waiting = g_array_copy(daemon->sampled->sent->samples);
    batch_clear(daemon->sampled->sent);
    daemon->recorder.waiting = waiting;
    daemon->recorder.dictionary = daemon->sampled->sent_dictionary;
    return waiting;
}

static void assert_span(const struct client *client, guint index, int64_t time_ns,
                        int64_t weight_ns)
{
    g_assert_cmpint(client_sample(client, index)->time_ns, ==, time_ns);
    g_assert_cmpint(client_sample(client, index)->weight_ns, ==, weight_ns);
}

static void test_only_the_range_is_sent(struct daemon *daemon)
{
    uint32_t thread = daemon_add_process(daemon, "app", 7, USER);
    scoped(client) client = FOLLOW(daemon, USER, .pid = 0);
    g_autoptr(GArray) none = hold_samples(daemon);
    stop_at(client, 100);
    const int64_t times_ns[] = {-1, 0, 99, 100};
    for (size_t i = 0; i < G_N_ELEMENTS(times_ns); i++)
        ADD_SAMPLE(daemon, .time_ns = times_ns[i], .weight_ns = NS_PER_S, .thread = thread);
    daemon_publish(daemon);
    daemon->recorder.waiting = NULL;

    client_read_to_end(client);
    g_assert_cmpint(client->since_ns, ==, 0);
    g_assert_cmpint(client->until_ns, ==, 100);
    g_assert_cmpuint(client_sample_count(client), ==, 2);
    assert_span(client, 0, 0, NS_PER_S);
    assert_span(client, 1, 99, NS_PER_S);
    g_assert_cmpuint(client->stream->received->events->len, ==, 0);
}

static void test_waits_are_clipped_and_sent_only_on_request(struct daemon *daemon)
{
    uint32_t thread = daemon_add_process(daemon, "app", getpid(), USER);
    scoped(client) wall = FOLLOW(daemon, USER, .pid = getpid(), .wall = true);
    scoped(client) cpu_only = FOLLOW(daemon, USER, .pid = getpid());
    g_autoptr(GArray) none = hold_samples(daemon);
    stop_at(wall, 100);
    ADD_WAIT(daemon, .time_ns = -50, .weight_ns = 50, .thread = thread);
    ADD_WAIT(daemon, .time_ns = -NS_PER_S, .weight_ns = NS_PER_S + 10, .thread = thread);
    ADD_WAIT(daemon, .time_ns = 20, .weight_ns = 30, .thread = thread);
    ADD_WAIT(daemon, .time_ns = 60, .weight_ns = 500, .thread = thread);
    ADD_WAIT(daemon, .time_ns = 100, .weight_ns = 5, .thread = thread);
    daemon_publish(daemon);
    daemon->recorder.waiting = NULL;

    client_read_to_end(wall);
    g_assert_cmpuint(client_sample_count(wall), ==, 3);
    assert_span(wall, 0, 0, 10);
    assert_span(wall, 1, 20, 30);
    assert_span(wall, 2, 60, 40);
    client_read(cpu_only);
    g_assert_cmpuint(client_sample_count(cpu_only), ==, 0);
}

static void test_first_weight_reaches_back_one_period(struct daemon *daemon)
{
    uint32_t thread = daemon_add_process(daemon, "app", getpid(), USER);
    scoped(client) client = FOLLOW(daemon, USER, .pid = getpid());
    ADD_SAMPLE(daemon, .time_ns = NS_PER_MS, .weight_ns = 10 * NS_PER_MS, .stolen_us = 500,
               .thread = thread);
    ADD_SAMPLE(daemon, .time_ns = 2 * NS_PER_MS, .weight_ns = NS_PER_MS, .stolen_us = 9000,
               .thread = thread);
    ADD_SAMPLE(daemon, .time_ns = 50 * NS_PER_MS, .weight_ns = 10 * NS_PER_MS, .stolen_us = 500,
               .thread = thread);
    daemon_publish(daemon);
    client_read(client);
    assert_span(client, 0, NS_PER_MS, 2 * NS_PER_MS);
    g_assert_cmpuint(client_sample(client, 0)->stolen_us, ==, 0);
    assert_span(client, 1, 2 * NS_PER_MS, NS_PER_MS);
    g_assert_cmpuint(client_sample(client, 1)->stolen_us, ==, 2000);
    assert_span(client, 2, 50 * NS_PER_MS, 10 * NS_PER_MS);
    g_assert_cmpuint(client_sample(client, 2)->stolen_us, ==, 500);
}

static void test_from_exec_starts_at_the_targets_next_exec(struct daemon *daemon)
{
    uint32_t launcher = daemon_add_process(daemon, "launcher", getpid(), USER);
    uint32_t app = daemon_add_process(daemon, "app", getpid(), USER);
    uint32_t other = daemon_add_process(daemon, "other", getpid() + 1, USER);
    scoped(client) client = FOLLOW(daemon, USER, .pid = getpid(), .from_exec = true);
    ADD_EVENT(daemon, .kind = EVENT_EXEC, .time_ns = -5, .process = launcher);
    ADD_EVENT(daemon, .kind = EVENT_EXEC, .time_ns = 5, .process = other);
    ADD_EVENT(daemon, .kind = EVENT_LOAD, .time_ns = 6, .process = launcher);
    ADD_SAMPLE(daemon, .time_ns = 10, .thread = launcher);
    daemon_publish(daemon);

    ADD_SAMPLE(daemon, .time_ns = 19, .thread = launcher);
    ADD_EVENT(daemon, .kind = EVENT_EXEC, .time_ns = 20, .process = app);
    ADD_SAMPLE(daemon, .time_ns = 21, .thread = app);
    ADD_SAMPLE(daemon, .time_ns = 22, .thread = other);
    ADD_EVENT(daemon, .kind = EVENT_EXEC, .time_ns = 30, .process = app);
    daemon_publish(daemon);
    client_read(client);
    g_assert_cmpuint(client_sample_count(client), ==, 1);
    assert_span(client, 0, 21, 0);
}

static void test_new_dictionary_reuses_ids(struct daemon *daemon)
{
    scoped(client) client = FOLLOW(daemon, USER, .pid = 0);
    uint32_t mine = daemon_add_process(daemon, "first", 7, USER);
    ADD_SAMPLE(daemon, .thread = mine,
               .stack = fixture_add_stack(daemon->sampled, "a", "main;one"));
    struct dictionary *dictionary = daemon->sampled->sent_dictionary;
    ADD_SAMPLE(daemon, .thread = mine,
               .stack =
                   dictionary_add_stack(dictionary, 0, dictionary_add_location(dictionary, 1, 9)));
    daemon_publish(daemon);

    daemon_change_dictionary(daemon);
    uint32_t stack = fixture_add_stack(daemon->sampled, "b", "start;two");
    ADD_SAMPLE(daemon, .thread = daemon_add_process(daemon, "secret", 8, USER + 1), .stack = stack);
    ADD_SAMPLE(daemon, .thread = daemon_add_process(daemon, "second", 9, USER), .stack = stack);
    daemon_publish(daemon);
    stop_at(client, 100);
    client_read_to_end(client);
    g_assert_cmpuint(client_sample_count(client), ==, 3);
    fixture_assert_sample(client->stream, 0, "first/first;main;one");
    fixture_assert_sample(client->stream, 2, "second/second;start;two");
    g_assert_cmpuint(client->unnamed_locations, ==, 1);
}

/* Publishes one batch that is larger than a reader may have unread. Returns its sample count. */
static guint flood(struct daemon *daemon, uint32_t thread)
{
    const int count = 100;
    for (int i = 0; i < count; i++) {
        g_autofree char *name = g_strdup_printf("%060000d", i);
        ADD_SAMPLE(daemon, .thread = thread,
                   .stack = fixture_add_stack(daemon->sampled, "a", name));
    }
    daemon_publish(daemon);
    return count;
}

static void test_slow_reader_is_told_what_was_dropped(struct daemon *daemon)
{
    uint32_t thread = daemon_add_process(daemon, "app", 7, USER);
    uint32_t hidden = daemon_add_process(daemon, "secret", 8, USER + 1);
    scoped(client) slow = FOLLOW(daemon, USER, .pid = 0);
    scoped(client) fast = FOLLOW(daemon, USER, .pid = 0);
    guint flooded = flood(daemon, thread);
    client_read(fast);
    uint32_t stack = fixture_add_stack(daemon->sampled, "a", "main;work");
    for (int64_t time_ns = 2 * NS_PER_S; time_ns < 5 * NS_PER_S; time_ns += NS_PER_S) {
        ADD_SAMPLE(daemon, .time_ns = time_ns, .thread = thread, .stack = stack);
        ADD_SAMPLE(daemon, .time_ns = time_ns, .thread = hidden, .stack = stack);
        ADD_EVENT(daemon, .kind = EVENT_MARK, .process = thread);
        ADD_EVENT(daemon, .kind = EVENT_REGION, .process = thread);
        ADD_EVENT(daemon, .kind = EVENT_LOAD, .process = thread);
        ADD_EVENT(daemon, .kind = EVENT_LOSS, .cause = LOSS(RING_FULL), .value = 10);
        ADD_EVENT(daemon, .kind = EVENT_GAP, .cause = GAP_SUSPENDED, .time_ns = time_ns,
                  .duration_ns = NS_PER_S);
        daemon_set_clock(time_ns + NS_PER_S);
        daemon_publish(daemon);
    }
    client_read(slow);
    ADD_SAMPLE(daemon, .time_ns = 5 * NS_PER_S, .thread = thread, .stack = stack);
    daemon_publish(daemon);
    daemon_publish(daemon);
    client_read(slow);
    client_read(fast);

    g_assert_cmpuint(client_sample_count(fast), ==, flooded + 4);
    g_assert_cmpuint(client_sample_count(slow), ==, flooded + 1);
    fixture_assert_sample(slow->stream, flooded, "app/app;main;work");
    const struct event *dropped = client_only_event(slow, EVENT_LOSS, LOSS(SLOW_READER));
    g_assert_cmpuint(dropped->value, ==, 3);
    g_assert_cmpint(dropped->time_ns, ==, 2 * NS_PER_S);
    g_assert_cmpint(dropped->duration_ns, ==, 3 * NS_PER_S);
    g_assert_cmpuint(client_only_event(slow, EVENT_LOSS, LOSS(MARKS))->value, ==, 6);
    g_assert_cmpuint(client_only_event(slow, EVENT_LOSS, LOSS(SIDEBAND))->value, ==, 3);
    g_assert_cmpuint(client_only_event(slow, EVENT_LOSS, LOSS(RING_FULL))->value, ==, 30);
    g_assert_cmpint(client_only_event(slow, EVENT_GAP, GAP_SUSPENDED)->duration_ns, ==,
                    3 * NS_PER_S);
}

static void test_slow_reader_gets_its_last_batch(struct daemon *daemon)
{
    uint32_t thread = daemon_add_process(daemon, "app", 7, USER);
    scoped(client) client = FOLLOW(daemon, USER, .pid = 0);
    guint flooded = flood(daemon, thread);
    ADD_SAMPLE(daemon, .time_ns = 1, .thread = thread);
    daemon_publish(daemon);

    g_autoptr(GArray) none = hold_samples(daemon);
    stop_at(client, 100);
    ADD_SAMPLE(daemon, .time_ns = 2, .thread = thread);
    daemon_publish(daemon);
    daemon->recorder.waiting = NULL;
    client_read_to_end(client);
    g_assert_cmpuint(client_sample_count(client), ==, flooded + 1);
    g_assert_cmpuint(client_only_event(client, EVENT_LOSS, LOSS(SLOW_READER))->value, ==, 1);
}

static void test_end_waits_30_s_and_counts_late_samples(struct daemon *daemon)
{
    uint32_t thread = daemon_add_process(daemon, "app", getpid(), USER);
    uint32_t other = daemon_add_process(daemon, "other", getpid() + 1, USER);
    scoped(client) client = FOLLOW(daemon, USER, .pid = getpid());
    const int64_t times_ns[] = {-1, 10, 20, 100};
    for (size_t i = 0; i < G_N_ELEMENTS(times_ns); i++)
        ADD_SAMPLE(daemon, .time_ns = times_ns[i], .weight_ns = 5, .thread = thread);
    ADD_SAMPLE(daemon, .time_ns = 30, .thread = other);
    ADD_WAIT(daemon, .time_ns = 40, .weight_ns = 5, .thread = thread);
    g_autoptr(GArray) waiting = hold_samples(daemon);
    stop_at(client, 100);
    poll_at(client, 29 * NS_PER_S);
    g_assert_false(client->has_ended);

    daemon_set_clock(35 * NS_PER_S);
    client_read_to_end(client);
    const struct event *late = client_only_event(client, EVENT_LOSS, LOSS(NOT_UNWOUND));
    g_assert_cmpuint(late->value, ==, 2);
    g_assert_cmpint(late->time_ns, ==, 10);
    g_assert_cmpint(late->duration_ns, ==, 11);
    g_assert_cmpint(client->until_ns, ==, 100);
}

static void test_end_waits_5_s_for_other_processes(struct daemon *daemon)
{
    scoped(client) client = FOLLOW(daemon, USER, .pid = getpid());
    ADD_SAMPLE(daemon, .time_ns = 1,
               .thread = daemon_add_process(daemon, "other", getpid() + 1, USER));
    g_autoptr(GArray) waiting = hold_samples(daemon);
    stop_at(client, 100);
    poll_at(client, 4 * NS_PER_S);
    g_assert_false(client->has_ended);
    daemon_set_clock(6 * NS_PER_S);
    client_read_to_end(client);
    g_assert_cmpuint(client->stream->received->events->len, ==, 0);
}

static void test_unread_waits_are_reported(struct daemon *daemon)
{
    scoped(client) client = FOLLOW(daemon, USER, .pid = getpid(), .wall = true);
    daemon->recorder.has_unread_waits = true;
    stop_at(client, 100);
    g_assert_cmpuint(daemon->recorder.followed_count, ==, 1);
    daemon_set_clock(6 * NS_PER_S);
    client_read_to_end(client);
    g_assert_cmpint(client_only_event(client, EVENT_LOSS, LOSS(WAITS_UNREAD))->duration_ns, ==,
                    100);
    g_assert_cmpuint(daemon->recorder.followed_count, ==, 0);
}

static void test_stream_ends_when_the_target_exits(struct daemon *daemon)
{
    pid_t child = fork();
    g_assert_no_errno(child);
    if (!child)
        for (;;)
            pause();
    scoped(client) client = FOLLOW(daemon, USER, .pid = child);
    client_read(client);
    bool has_ended_early = client->has_ended;
    daemon_set_clock(100);
    kill(child, SIGKILL);
    g_assert_false(has_ended_early);
    client_read_to_end(client);
    g_assert_cmpint(client->until_ns, ==, 100);
    g_assert_cmpuint(daemon->recorder.followed_count, ==, 0);
    waitpid(child, NULL, 0);
}

static void test_hang_up_restores_the_rate(struct daemon *daemon)
{
    struct client *client = FOLLOW(daemon, USER, .pid = getpid());
    g_assert_cmpuint(daemon->recorder.followed_count, ==, 1);
    client_free(client);
    g_assert_cmpuint(daemon->recorder.followed_count, ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    daemon_add_test("/live-streams/only-the-range-is-sent", test_only_the_range_is_sent);
    daemon_add_test("/live-streams/waits-are-clipped-and-sent-only-on-request",
                    test_waits_are_clipped_and_sent_only_on_request);
    daemon_add_test("/live-streams/first-weight-reaches-back-one-period",
                    test_first_weight_reaches_back_one_period);
    daemon_add_test("/live-streams/from-exec-starts-at-the-targets-next-exec",
                    test_from_exec_starts_at_the_targets_next_exec);
    daemon_add_test("/live-streams/new-dictionary-reuses-ids", test_new_dictionary_reuses_ids);
    daemon_add_test("/live-streams/slow-reader-is-told-what-was-dropped",
                    test_slow_reader_is_told_what_was_dropped);
    daemon_add_test("/live-streams/slow-reader-gets-its-last-batch",
                    test_slow_reader_gets_its_last_batch);
    daemon_add_test("/live-streams/end-waits-30-s-and-counts-late-samples",
                    test_end_waits_30_s_and_counts_late_samples);
    daemon_add_test("/live-streams/end-waits-5-s-for-other-processes",
                    test_end_waits_5_s_for_other_processes);
    daemon_add_test("/live-streams/unread-waits-are-reported", test_unread_waits_are_reported);
    daemon_add_test("/live-streams/stream-ends-when-the-target-exits",
                    test_stream_ends_when_the_target_exits);
    daemon_add_test("/live-streams/hang-up-restores-the-rate", test_hang_up_restores_the_rate);
    return g_test_run();
}
