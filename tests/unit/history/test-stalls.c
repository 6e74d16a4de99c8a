/* The store never waits for the disk, and keeps what the disk has not taken in bounded memory. */
#include <inttypes.h>

#include "daemon/os/log.h"
#include "tests/unit/history/fixture.h"
#include "tests/unit/history/stall.h"

static void count_samples(struct archive *archive, void *count)
{
    struct question question = {{0, INT64_MAX / 2}, .contents = ~CONTENT_BIT(CONTENT_TOTALS)};
    scoped(history_cursor) cursor = history_cursor_new(archive_index(archive), &question, NULL);
    *(uint64_t *)count = fixture_drain(cursor).named;
}

static void do_nothing(struct archive *, void *)
{
}

static void count_finish(void *count, int64_t)
{
    ++*(uint64_t *)count;
}

static void test_task_sees_all_that_waited(struct fixture *fixture)
{
    fixture->skips_waiting = true;
    fixture_open(fixture);
    fixture_record(fixture, 10);
    int stall = stall_begin(fixture->store);
    for (int i = 0; i < 3; i++) {
        fixture_record(fixture, 60);
        fixture_end_segment(fixture);
    }
    fixture_record(fixture, 5);
    uint64_t count = 0;
    static const struct store_task_type type = {count_samples, count_finish};
    store_submit(fixture->store, &type, &count);
    g_assert_cmpuint(store_usage(fixture->store).memory_bytes, >, 0);

    close(stall);
    store_wait(fixture->store);
    g_assert_cmpuint(count, ==, 195 * SAMPLES_PER_SECOND + 1); /* count_finish() adds the 1 */
    g_assert_cmpuint(store_usage(fixture->store).memory_bytes, ==, 0);
    g_autoptr(GPtrArray) ended = fixture_files(fixture, "_ended.profd");
    g_assert_cmpuint(ended->len, ==, 3);
}

static void test_stop_writes_all_that_waited(struct fixture *fixture)
{
    fixture->skips_waiting = true;
    fixture_open(fixture);
    int stall = stall_begin(fixture->store);
    fixture_record(fixture, 60);
    fixture_end_segment(fixture);
    fixture_record(fixture, 5);
    close(stall);
    fixture_close(fixture);

    fixture_open(fixture);
    struct answer answer = fixture_ask(fixture, 0, 65, false);
    g_assert_cmpuint(answer.named, ==, 65 * SAMPLES_PER_SECOND);
    g_assert_cmpuint(answer.events[EVENT_GAP], ==, 0);
}

/* Adds marks to the next second whose names take 1 MiB and do not compress. */
static void add_ballast(struct fixture *fixture)
{
    static uint64_t state = 1;
    static uint64_t words[4096 + 1];
    for (int mark = 0; mark < 32; mark++) {
        for (size_t i = 0; i + 1 < G_N_ELEMENTS(words); i++) {
            /* xorshift64, which is much faster than GRand. A string must have no zero byte. */
            state ^= state << 13;
            state ^= state >> 7;
            state ^= state << 17;
            words[i] = state | 0x0101010101010101;
        }
        struct event event = {
            .kind = EVENT_MARK,
            .time_ns = fixture->start_ns + fixture->second * NS_PER_S,
            .name = dictionary_add_string(fixture->dictionary, (const char *)words),
        };
        g_array_append_val(fixture->batch->events, event);
    }
}

static void test_oldest_is_dropped_counted_and_shown(struct fixture *fixture)
{
    const int64_t seconds = 90;
    fixture->skips_waiting = true;
    fixture_open(fixture);
    fixture_record(fixture, 1);
    int stall = stall_begin(fixture->store);
    stall_wait_until_noticed(fixture->store);
    while (fixture->second < seconds) {
        add_ballast(fixture);
        fixture_record(fixture, 1);
        g_assert_cmpuint(store_usage(fixture->store).memory_bytes, <=, HISTORY_MEMORY_MAX_BYTES);
    }
    g_autofree char *error = g_strdup(store_usage(fixture->store).error);
    close(stall);
    store_wait(fixture->store);
    g_assert_null(store_usage(fixture->store).error);

    /* The gap is the same before and after a restart. */
    for (int run = 0; run < 2; run++) {
        struct answer answer = fixture_ask(fixture, 0, seconds, false);
        uint64_t dropped = seconds * SAMPLES_PER_SECOND - answer.named;
        g_autofree char *expected = g_strdup_printf("%s has not answered for * s, and %" PRIu64
                                                    " samples did not fit in memory",
                                                    fixture->directory, dropped);
        g_assert_true(g_pattern_match_simple(expected, error));
        g_assert_cmpint(answer.gap_ns[GAP_DAMAGED] / WEIGHT_NS, ==, dropped);
        g_assert_cmpuint(fixture_ask(fixture, 0, 1, false).named, ==, SAMPLES_PER_SECOND);
        g_assert_cmpuint(fixture_ask(fixture, seconds - 20, seconds, false).named, ==,
                         20 * SAMPLES_PER_SECOND);
        fixture_close(fixture);
        fixture_open(fixture);
    }
}

static void test_cancelled_tasks_do_not_finish(struct fixture *fixture)
{
    static const struct store_task_type type = {do_nothing, count_finish};
    fixture_open(fixture);
    uint64_t running = 0;
    uint64_t waiting = 0;
    uint64_t kept = 0;
    store_submit(fixture->store, &type, &running);
    store_submit(fixture->store, &type, &waiting);
    store_submit(fixture->store, &type, &kept);
    store_cancel(fixture->store, &running);
    store_cancel(fixture->store, &waiting);
    store_wait(fixture->store);
    g_assert_cmpuint(running + waiting, ==, 0);
    g_assert_cmpuint(kept, ==, 1);
}

static char *read_heartbeat(const struct fixture *fixture)
{
    g_autofree char *path = g_build_filename(fixture->directory, "heartbeat", NULL);
    char *line = NULL;
    g_assert_true(g_file_get_contents(path, &line, NULL, NULL));
    return line;
}

static void test_idle_machine_writes_every_five_seconds(struct fixture *fixture)
{
    fixture_open(fixture);
    fixture_record(fixture, 1);
    while (sd_event_run(fixture->loop, 0) > 0)
        continue;
    fixture->skips_waiting = true;
    g_autofree char *before = read_heartbeat(fixture);
    fixture_idle(fixture, 4);
    g_assert_cmpint(sd_event_run(fixture->loop, 100000), ==, 0);
    g_autofree char *unchanged = read_heartbeat(fixture);
    g_assert_cmpstr(unchanged, ==, before);

    fixture_idle(fixture, 1);
    g_assert_cmpint(sd_event_run(fixture->loop, UINT64_MAX), >, 0);
    g_autofree char *after = read_heartbeat(fixture);
    g_assert_cmpstr(after, !=, before);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    log_set_threshold(LOG_CRIT);
    fixture_add_test("/stalls/task-sees-all-that-waited", test_task_sees_all_that_waited);
    fixture_add_test("/stalls/stop-writes-all-that-waited", test_stop_writes_all_that_waited);
    fixture_add_test("/stalls/oldest-is-dropped-counted-and-shown",
                     test_oldest_is_dropped_counted_and_shown);
    fixture_add_test("/stalls/cancelled-tasks-do-not-finish", test_cancelled_tasks_do_not_finish);
    fixture_add_test("/stalls/idle-machine-writes-every-five-seconds",
                     test_idle_machine_writes_every_five_seconds);
    return g_test_run();
}
