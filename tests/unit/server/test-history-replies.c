/* Replies that need the store's thread: history and status, also while the disk does not answer. */
#include "daemon/os/log.h"
#include "tests/unit/history/stall.h"
#include "tests/unit/server/server-fixture.h"

/* An ordinary user may have this many queries open. */
#define USER_QUERIES 4

static struct client *ask_for_history(struct daemon *daemon, uint32_t uid)
{
    Profd__HistoryRequest request = PROFD__HISTORY_REQUEST__INIT;
    return client_new(
        daemon, uid,
        (Profd__Request){.kind_case = PROFD__REQUEST__KIND_HISTORY, .history = &request});
}

static struct client *ask_for_status(struct daemon *daemon)
{
    Profd__StatusRequest request = PROFD__STATUS_REQUEST__INIT;
    return client_new(
        daemon, USER,
        (Profd__Request){.kind_case = PROFD__REQUEST__KIND_STATUS, .status = &request});
}

/* Stores a segment of one second, with `count` samples of USER and as many of another user. Each
 * sample adds about 10 KB to a reply. */
static void store_second(struct daemon *daemon, int64_t second, int count)
{
    uint32_t mine = daemon_add_process(daemon, "app", 7, USER);
    uint32_t other = daemon_add_process(daemon, "secret", 8, USER + 1);
    for (int i = 0; i < count; i++) {
        g_autofree char *name = g_strdup_printf("%010000d", i);
        struct sample sample = {second * NS_PER_S + i,
                                1,
                                mine,
                                fixture_add_stack(daemon->sampled, "a", name),
                                0,
                                0,
                                0,
                                0};
        daemon_add_sample(daemon, sample);
        sample.thread = other;
        daemon_add_sample(daemon, sample);
    }
    daemon_set_clock((second + 1) * NS_PER_S);
    store_append(daemon->store, daemon->sampled->sent_dictionary, daemon->sampled->sent,
                 clock_boot_ns());
    store_end_segment(daemon->store, daemon->sampled->sent_dictionary);
    daemon_change_dictionary(daemon);
}

static void test_long_reply_is_whole_and_filtered(struct daemon *daemon)
{
    for (int second = 0; second < 20; second++)
        store_second(daemon, second, 20);
    scoped(client) user = ask_for_history(daemon, USER);
    scoped(client) root = ask_for_history(daemon, 0);
    client_read_to_end(root);
    client_read_to_end(user);
    g_assert_cmpuint(client_sample_count(root), ==, 800);
    g_assert_cmpuint(client_sample_count(user), ==, 400);
    g_assert_cmpuint(dictionary_count(user->stream->dictionary, ENTRY_PROCESS), ==, 1);
    g_assert_cmpint(user->since_ns, ==, 0);
    g_assert_cmpint(user->until_ns, ==, 20 * NS_PER_S);
}

static void test_reply_waits_for_earlier_writes(struct daemon *daemon)
{
    int stall = stall_begin(daemon->store);
    store_second(daemon, 0, 3);
    store_second(daemon, 1, 3);
    scoped(client) client = ask_for_history(daemon, USER);
    client_read(client);
    g_assert_false(client->has_ended);
    close(stall);
    client_read_to_end(client);
    g_assert_cmpuint(client_sample_count(client), ==, 6);
}

static void test_reply_counts_late_samples(struct daemon *daemon)
{
    store_second(daemon, 0, 3);
    daemon_add_sample(
        daemon,
        (struct sample){.time_ns = 5, .thread = daemon_add_process(daemon, "secret", 8, 0)});
    daemon_add_sample(
        daemon,
        (struct sample){.time_ns = 9, .thread = daemon_add_process(daemon, "app", 7, USER)});
    daemon->recorder.waiting = daemon->sampled->sent->samples;
    daemon->recorder.dictionary = daemon->sampled->sent_dictionary;
    scoped(client) client = ask_for_history(daemon, USER);
    daemon_set_clock(7 * NS_PER_S);
    client_read_to_end(client);
    g_assert_cmpuint(client_sample_count(client), ==, 3);
    const struct event *late =
        client_only_event(client, EVENT_LOSS, PROFD__LOSS_CAUSE__LOSS_CAUSE_NOT_UNWOUND);
    g_assert_cmpuint(late->value, ==, 1);
    g_assert_cmpint(late->time_ns, ==, 9);
}

static void test_abandoned_queries_stay_charged_until_freed(struct daemon *daemon)
{
    store_second(daemon, 0, 3);
    int stall = stall_begin(daemon->store);
    for (int i = 0; i < USER_QUERIES; i++)
        client_free(ask_for_history(daemon, USER));
    scoped(client) refused = ask_for_history(daemon, USER);
    client_read_to_end(refused);
    g_assert_nonnull(strstr(refused->failure, "4 queries open"));

    close(stall);
    store_wait(daemon->store);
    scoped(client) served = ask_for_history(daemon, USER);
    client_read_to_end(served);
    g_assert_cmpuint(client_sample_count(served), ==, 3);
}

static void test_ended_queries_are_refunded_at_once(struct daemon *daemon)
{
    int first_stall = stall_begin(daemon->store);
    struct client *clients[USER_QUERIES];
    for (int i = 0; i < USER_QUERIES; i++)
        clients[i] = ask_for_history(daemon, USER);
    /* The store gets stuck just after these queries, so no later task can refund them. */
    int stall = stall_begin_after_tasks(daemon->store);
    close(first_stall);
    for (int i = 0; i < USER_QUERIES; i++) {
        client_read_to_end(clients[i]);
        client_free(clients[i]);
    }
    scoped(client) served = ask_for_history(daemon, USER);
    close(stall);
    client_read_to_end(served);
    g_assert_null(served->failure);
}

static void test_status_answers_during_a_stall(struct daemon *daemon)
{
    int stall = stall_begin(daemon->store);
    client_free(ask_for_status(daemon));
    /* The first request waits until the stall is noticed, and the second comes after that. */
    for (int i = 0; i < 2; i++) {
        scoped(client) client = ask_for_status(daemon);
        client_read_to_end(client);
        g_assert_nonnull(strstr(client->history_error, "has not answered for"));
    }
    close(stall);
    store_wait(daemon->store);
    scoped(client) client = ask_for_status(daemon);
    client_read_to_end(client);
    g_assert_cmpstr(client->history_error, ==, "");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    log_set_threshold(LOG_CRIT);
    daemon_add_test("/history-replies/long-reply-is-whole-and-filtered",
                    test_long_reply_is_whole_and_filtered);
    daemon_add_test("/history-replies/reply-waits-for-earlier-writes",
                    test_reply_waits_for_earlier_writes);
    daemon_add_test("/history-replies/reply-counts-late-samples", test_reply_counts_late_samples);
    daemon_add_test("/history-replies/abandoned-queries-stay-charged-until-freed",
                    test_abandoned_queries_stay_charged_until_freed);
    daemon_add_test("/history-replies/ended-queries-are-refunded-at-once",
                    test_ended_queries_are_refunded_at_once);
    daemon_add_test("/history-replies/status-answers-during-a-stall",
                    test_status_answers_during_a_stall);
    return g_test_run();
}
