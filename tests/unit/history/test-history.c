/* Tests that a query returns what was stored in its range, until retention deletes it. */
#include <glib/gstdio.h>

#include "daemon/history/segment.h"
#include "tests/unit/history/fixture.h"

static void test_range_reads_only_its_segments(struct fixture *fixture)
{
    fixture_record_minutes(fixture, 5);
    fixture_open(fixture);
    struct answer answer = fixture_ask(fixture, 110, 130, false);
    g_assert_cmpuint(answer.samples, ==, 2000);
    g_assert_cmpuint(answer.named, ==, 2000);
    g_autoptr(GPtrArray) paths = fixture_files(fixture, ".profd");
    g_assert_cmpint(answer.file_bytes, ==,
                    fixture_file_bytes(paths->pdata[1]) + fixture_file_bytes(paths->pdata[2]));
    g_assert_cmpuint(answer.events[EVENT_GAP], ==, 0);
}

static void test_open_segment_is_seen(struct fixture *fixture)
{
    fixture_open(fixture);
    fixture_record(fixture, 13);
    scoped(history_cursor) cursor = fixture_cursor(fixture, 0, 0, false);
    struct answer answer = fixture_drain(cursor);
    g_assert_cmpuint(answer.samples, ==, 1300);
    g_assert_cmpuint(answer.events[EVENT_GAP], ==, 0);
    g_assert_cmpint(fixture_ask(fixture, 0, 99, true).total_ns, ==, 13 * NS_PER_S);
    g_assert_cmpint(store_usage(fixture->store).since_ns, ==, fixture_unix_ns(fixture, 0));
}

static void test_late_names(struct fixture *fixture)
{
    fixture->names_are_late = true;
    fixture_open(fixture);
    fixture_record(fixture, 30);
    g_assert_cmpuint(store_unnamed(fixture->store), ==, 50);
    g_assert_cmpuint(fixture_ask(fixture, 0, 2, false).named, ==, 0);
    fixture_name_locations(fixture);
    fixture_end_segment(fixture);
    g_assert_cmpuint(fixture_ask(fixture, 0, 2, false).named, ==, 200);
}

static void add_sample(struct fixture *fixture, int64_t second, int64_t length_s, uint32_t flags)
{
    struct sample sample = {
        fixture->start_ns + second * NS_PER_S, length_s * NS_PER_S, 1, 1, flags, 0, 0, 0};
    g_array_append_val(fixture->batch->samples, sample);
}

static void add_event(struct fixture *fixture, uint32_t kind, int64_t second, int64_t length_s)
{
    struct event event = {fixture->start_ns + second * NS_PER_S, length_s * NS_PER_S, .kind = kind,
                          .process = 1};
    g_array_append_val(fixture->batch->events, event);
}

static void test_outline(struct fixture *fixture)
{
    fixture_open(fixture);
    fixture_record(fixture, 5);
    add_sample(fixture, 5, 1, SAMPLE_SUSPENDED);
    add_sample(fixture, 4, 1, SAMPLE_OFF_CPU);
    for (int i = 0; i < 2; i++) {
        add_sample(fixture, 5, 0, 0);
        g_array_index(fixture->batch->samples, struct sample, 2 + i).stolen_us = 250;
    }
    add_event(fixture, EVENT_START, -500, 0);
    add_event(fixture, EVENT_MARK, 5, 0);
    fixture_record(fixture, 60);
    fixture_end_segment(fixture);

    struct answer whole = fixture_ask(fixture, 0, 65, true);
    g_assert_cmpuint(whole.samples, ==, 0);
    g_assert_cmpint(whole.total_ns, ==, 65 * NS_PER_S);
    g_assert_cmpint(whole.total_stolen_us, ==, 500);
    g_assert_cmpuint(whole.events[EVENT_TOTAL], ==, 7);
    g_assert_cmpuint(whole.events[EVENT_MARK], ==, 1);
    g_assert_cmpuint(whole.events[EVENT_GAP], ==, 0);
    struct answer part = fixture_ask(fixture, 20, 40, true);
    g_assert_cmpint(part.total_ns, ==, 20 * NS_PER_S);
    g_assert_cmpuint(part.events[EVENT_MARK], ==, 0);
    g_assert_cmpuint(part.events[EVENT_START], ==, 1);
}

static void test_what_is_stored_when_it_ends(struct fixture *fixture)
{
    fixture_record_minutes(fixture, 3);
    fixture_open(fixture);
    fixture_record(fixture, 1);
    add_sample(fixture, 10, 170, SAMPLE_OFF_CPU);
    add_event(fixture, EVENT_REGION, 10, 170);
    fixture_record(fixture, 1);
    fixture_close(fixture);

    fixture_open(fixture);
    struct answer answer = fixture_ask(fixture, 70, 75, false);
    g_assert_cmpuint(answer.events[EVENT_REGION], ==, 1);
    g_assert_cmpint(answer.sample_ns, ==, (5 + 5) * NS_PER_S);
}

static void test_gaps(struct fixture *fixture)
{
    fixture_record_minutes(fixture, 1);
    fixture->second += 40;
    fixture_record_minutes(fixture, 1);
    fixture_open(fixture);
    struct answer answer = fixture_ask(fixture, -7, 165, false);
    g_assert_cmpuint(answer.samples, ==, 12000);
    g_assert_cmpint(answer.gap_ns[GAP_BEFORE_HISTORY], ==, 7 * NS_PER_S);
    g_assert_cmpint(answer.gap_ns[GAP_NOT_RUNNING], ==, 45 * NS_PER_S);
    g_assert_cmpint(fixture_ask(fixture, 70, 72, true).gap_ns[GAP_NOT_RUNNING], ==, 2 * NS_PER_S);
}

static void test_idle_writes_nothing(struct fixture *fixture)
{
    fixture_open(fixture);
    for (int minute = 0; minute < 60; minute++) {
        fixture_idle(fixture, 60);
        fixture_end_segment(fixture);
    }
    g_autoptr(GPtrArray) paths = fixture_files(fixture, ".profd");
    g_assert_cmpuint(paths->len, ==, 1);
    g_assert_cmpint(fixture_file_bytes(paths->pdata[0]), <, 512);

    fixture_record(fixture, 1);
    struct answer answer = fixture_ask(fixture, 10, 3601, false);
    g_assert_cmpuint(answer.named, ==, 100);
    g_assert_cmpuint(answer.events[EVENT_GAP], ==, 0);
}

/* Renames a segment as if the clock had been `step_ns` ahead when it was written, optionally in
 * another boot. */
static void relabel(const struct fixture *fixture, guint number, int64_t step_ns, bool other_boot)
{
    g_autoptr(GPtrArray) paths = fixture_files(fixture, ".profd");
    struct segment_label label;
    g_assert_true(segment_label_parse(strrchr(paths->pdata[number], '/') + 1, &label));
    label.epoch_ns += step_ns;
    label.boot_id.bytes[0] ^= other_boot;
    g_autofree char *name = segment_label_format(&label);
    g_autofree char *path = g_build_filename(fixture->directory, name, NULL);
    g_assert_no_errno(g_rename(paths->pdata[number], path));
}

static void test_clock_steps_and_reboots(struct fixture *fixture)
{
    fixture_record_minutes(fixture, 3);
    relabel(fixture, 0, -9000 * HOUR_NS, true);
    relabel(fixture, 1, -HOUR_NS, true);
    relabel(fixture, 2, -9000 * HOUR_NS, false);
    fixture_open(fixture);
    g_assert_cmpuint(fixture_ask(fixture, 170, 180, false).samples, ==, 1000);
    struct answer earlier_boot = fixture_ask(fixture, -3600, -3470, false);
    g_assert_cmpuint(earlier_boot.samples, ==, 12000);
    g_assert_cmpint(earlier_boot.gap_ns[GAP_NOT_RUNNING], ==, 10 * NS_PER_S);
}

static void test_retention_by_age(struct fixture *fixture)
{
    fixture->options.retention_ns = 40 * NS_PER_S;
    fixture_open(fixture);
    fixture_record(fixture, 100);
    struct answer answer = fixture_ask(fixture, 0, 100, false);
    g_assert_cmpuint(answer.named, ==, 4000);
    g_assert_cmpint(answer.gap_ns[GAP_BEFORE_HISTORY], ==, 60 * NS_PER_S);
    g_assert_false(store_usage(fixture->store).cut_short);

    fixture_close(fixture);
    fixture_open(fixture);
    g_autoptr(GPtrArray) paths = fixture_files(fixture, ".profd");
    g_assert_cmpuint(paths->len, ==, 0);
}

static void test_retention_by_size(struct fixture *fixture)
{
    fixture->options.max_bytes = 256 << 10;
    fixture_open(fixture);
    for (int step = 0; step < 100; step++) {
        fixture_record(fixture, 10);
        g_autoptr(GPtrArray) paths = fixture_files(fixture, "");
        int64_t bytes = 0;
        for (guint i = 0; i < paths->len; i++)
            bytes += fixture_file_bytes(paths->pdata[i]);
        g_assert_cmpint(bytes, <=, 256 << 10);
    }
    g_assert_true(store_usage(fixture->store).cut_short);
    g_assert_cmpuint(fixture_ask(fixture, 800, 1000, false).named, ==, 20000);
}

static void test_deleted_while_reading(struct fixture *fixture)
{
    fixture->options.retention_ns = 40 * NS_PER_S;
    fixture_open(fixture);
    fixture_record(fixture, 40);
    scoped(history_cursor) cursor = fixture_cursor(fixture, 0, 0, false);
    fixture_record(fixture, 10);
    struct answer answer = fixture_drain(cursor);
    g_assert_cmpuint(answer.samples, ==, 3000);
    g_assert_cmpint(answer.gap_ns[GAP_BEFORE_HISTORY], ==, 10 * NS_PER_S);
}

static void test_memory_only(struct fixture *fixture)
{
    fixture->options.directory = NULL;
    fixture_open(fixture);
    for (int i = 0; i < 200; i++) {
        fixture_record(fixture, 1);
        fixture_end_segment(fixture);
    }
    g_assert_cmpuint(fixture_ask(fixture, 0, 200, false).named, ==, 12800);
    g_assert_null(store_usage(fixture->store).error);
    g_assert_true(store_usage(fixture->store).cut_short);
}

static void test_readers_share_memory(struct fixture *fixture)
{
    fixture->options.directory = NULL;
    fixture_open(fixture);
    fixture_record(fixture, 400);
    scoped(history_cursor) slow = fixture_cursor(fixture, 0, 0, false);
    history_cursor_next(slow); /* the gaps between segments */
    g_assert_cmpuint(history_cursor_next(slow)->batch->samples->len, ==, 100);
    g_assert_cmpint(fixture_ask(fixture, 0, 400, true).total_ns, ==, 400 * NS_PER_S);
    g_assert_cmpuint(fixture_drain(slow).named, ==, 39900);
}

static void test_files_are_private(struct fixture *fixture)
{
    fixture_record_minutes(fixture, 1);
    g_autoptr(GPtrArray) paths = fixture_files(fixture, "");
    g_assert_cmpuint(paths->len, ==, 2);
    for (guint i = 0; i < paths->len; i++) {
        GStatBuf status;
        g_assert_no_errno(g_stat(paths->pdata[i], &status));
        g_assert_cmpint(status.st_mode & 0777, ==, 0600);
    }
}

/* The files in format-1 hold a minute from fixture_record() and a mark, as version 1 stored them.
 * Never regenerate them. */
static void test_format_1(struct fixture *fixture)
{
    const char *source = g_test_get_filename(G_TEST_DIST, "format-1", NULL);
    g_autoptr(GDir) directory = g_dir_open(source, 0, NULL);
    for (const char *name; (name = g_dir_read_name(directory));) {
        g_autofree char *from = g_build_filename(source, name, NULL);
        g_autofree char *to = g_build_filename(fixture->directory, name, NULL);
        g_autofree char *bytes = NULL;
        size_t size;
        g_assert_true(g_file_get_contents(from, &bytes, &size, NULL));
        g_assert_true(g_file_set_contents(to, bytes, (gssize)size, NULL));
    }
    fixture->options.retention_ns = 24 * HOUR_NS * 36500;
    fixture_open(fixture);

    int64_t since_ns = INT64_C(1700003600) * NS_PER_S;
    g_assert_cmpint(store_usage(fixture->store).since_ns, ==, since_ns);
    for (int outline = 0; outline < 2; outline++) {
        scoped(history_cursor) cursor =
            fixture_cursor(fixture, since_ns, since_ns + 60 * NS_PER_S, outline);
        struct answer answer = fixture_drain(cursor);
        g_assert_cmpuint(answer.named, ==, outline ? 0 : 6000);
        g_assert_cmpint(outline ? answer.total_ns : answer.sample_ns, ==, 60 * NS_PER_S);
        g_assert_cmpuint(answer.events[EVENT_MARK], ==, 1);
        g_assert_cmpuint(answer.events[EVENT_GAP], ==, 0);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    fixture_add_test("/history/range-reads-only-its-segments", test_range_reads_only_its_segments);
    fixture_add_test("/history/open-segment-is-seen", test_open_segment_is_seen);
    fixture_add_test("/history/late-names", test_late_names);
    fixture_add_test("/history/outline", test_outline);
    fixture_add_test("/history/what-is-stored-when-it-ends", test_what_is_stored_when_it_ends);
    fixture_add_test("/history/gaps", test_gaps);
    fixture_add_test("/history/idle-writes-nothing", test_idle_writes_nothing);
    fixture_add_test("/history/clock-steps-and-reboots", test_clock_steps_and_reboots);
    fixture_add_test("/history/retention-by-age", test_retention_by_age);
    fixture_add_test("/history/retention-by-size", test_retention_by_size);
    fixture_add_test("/history/deleted-while-reading", test_deleted_while_reading);
    fixture_add_test("/history/memory-only", test_memory_only);
    fixture_add_test("/history/readers-share-memory", test_readers_share_memory);
    fixture_add_test("/history/files-are-private", test_files_are_private);
    fixture_add_test("/history/format-1", test_format_1);
    return g_test_run();
}
