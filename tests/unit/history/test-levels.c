/* Tests that rewrites, retention and a query's choice of levels count each sample once. */
#include <fcntl.h>

#include "daemon/history/segment-reader.h"
#include "tests/unit/history/fixture.h"

#define SEED 1
#define MINUTE_NS (60 * NS_PER_S)
/* Each segment has this length. The busy process has a sample in every step, the quiet one has one
 * in the segment, and the brief ones have one each. */
#define SEGMENT_NS (10 * MINUTE_NS)
#define STEP_NS (NS_PER_S / 2)
#define BRIEF_COUNT 50
#define BUSY_PID 7
#define QUIET_PID 8
#define FIRST_BRIEF_PID 1000

static struct archive *archive_of(struct fixture *fixture)
{
    return store_wait(fixture->store);
}

static void add_sample(struct fixture *fixture, uint32_t pid, int64_t time_ns, uint32_t place)
{
    struct dictionary *dictionary = fixture->dictionary;
    bool is_brief = pid >= FIRST_BRIEF_PID;
    const char *name = is_brief ? "brief" : pid == BUSY_PID ? "busy" : "quiet";
    struct process_entry process = {.start_ns = is_brief ? time_ns : fixture->start_ns,
                                    .pid = pid,
                                    .name = dictionary_add_string(dictionary, name)};
    struct thread_entry thread = {dictionary_add_process(dictionary, &process), .tid = pid};
    struct sample sample = {time_ns, WEIGHT_NS, dictionary_add_thread(dictionary, &thread),
                            .stack = dictionary_add_stack(
                                dictionary, 0, dictionary_add_location(dictionary, 0, place))};
    g_array_append_val(fixture->batch->samples, sample);
    struct event exit = {time_ns + WEIGHT_NS, .kind = EVENT_EXIT, .process = thread.process};
    struct event start = {time_ns, .kind = EVENT_START, .process = thread.process};
    if (is_brief)
        g_array_append_vals(fixture->batch->events, (struct event[]){start, exit}, 2);
}

static void record_segment(struct fixture *fixture)
{
    int64_t since_ns = fixture->start_ns + fixture->second * NS_PER_S;
    g_autoptr(GRand) random = g_rand_new_with_seed(fixture->second);
    for (int64_t at_ns = STEP_NS / 2; at_ns < SEGMENT_NS; at_ns += STEP_NS)
        add_sample(fixture, BUSY_PID,
                   since_ns + at_ns + g_rand_int_range(random, 0, 1000) * NS_PER_US,
                   g_rand_int_range(random, 0, 200));
    add_sample(fixture, QUIET_PID, since_ns + MINUTE_NS + 1, 0);
    uint32_t number = (since_ns - fixture->start_ns) / SEGMENT_NS;
    for (uint32_t i = 0; i < BRIEF_COUNT; i++)
        add_sample(fixture, FIRST_BRIEF_PID + number * BRIEF_COUNT + i,
                   since_ns + MINUTE_NS + (i + 1) * NS_PER_MS, 1);
    struct event mark = {since_ns + 2 * MINUTE_NS + STEP_NS / 2, .kind = EVENT_MARK};
    g_array_append_val(fixture->batch->events, mark);
    fixture_name_locations(fixture);
    fixture->second = (number + 1) * SEGMENT_NS / NS_PER_S - 1;
    fixture_idle(fixture, 1);
    fixture_end_segment(fixture);
}

static void rewrite_all(struct fixture *fixture)
{
    struct archive *archive = archive_of(fixture);
    for (struct rewrite *rewrite; (rewrite = archive_begin_rewrite(archive));) {
        g_assert_cmpint(rewrite_run(fixture->directory, rewrite->names), ==, 0);
        archive_end_rewrite(archive, rewrite, 0);
    }
}

static void open_store(struct fixture *fixture, int64_t detail_ns, int64_t retention_ns)
{
    fixture->options.retention_ns = retention_ns;
    fixture->options.detail_retention_ns = detail_ns;
    fixture->question.enough_samples = UINT32_MAX;
    fixture_open(fixture);
    /* The first segment starts at its first sample, and at most when the store was opened. */
    add_sample(fixture, QUIET_PID, fixture->start_ns, 0);
    store_append(fixture->store, fixture->dictionary, fixture->batch, fixture->start_ns);
    batch_clear(fixture->batch);
}

static void record(struct fixture *fixture, int segments)
{
    for (int i = 0; i < segments; i++) {
        record_segment(fixture);
        rewrite_all(fixture);
    }
}

static int64_t count_before(int64_t second, int64_t phase_s)
{
    return (second + SEGMENT_NS / NS_PER_S - phase_s - 1) / (SEGMENT_NS / NS_PER_S);
}

static void assert_exact(struct fixture *fixture, int64_t since_s, int64_t until_s)
{
    int64_t samples = (until_s - since_s) * NS_PER_S / STEP_NS +
                      (count_before(until_s, 60) - count_before(since_s, 60)) * (1 + BRIEF_COUNT);
    struct answer answer = fixture_ask(fixture, since_s, until_s, false);
    g_assert_cmpint(answer.sample_ns, ==, samples * WEIGHT_NS);
    g_assert_cmpuint(answer.named, ==, answer.samples);
    g_assert_cmpint(answer.events[EVENT_MARK], ==,
                    count_before(until_s, 120) - count_before(since_s, 120));
    g_assert_cmpuint(answer.events[EVENT_GAP], ==, 0);
    g_assert_cmpint(fixture_ask(fixture, since_s, until_s, true).total_ns, ==, samples * WEIGHT_NS);
}

static guint count_files(struct fixture *fixture, unsigned level)
{
    const GPtrArray *segments = archive_index(archive_of(fixture))->segments;
    guint count = 0;
    for (guint i = 0; i < segments->len; i++)
        count += ((const struct segment *)segments->pdata[i])->label.level == level;
    return count;
}

static bool is_hidden(struct fixture *fixture, uint32_t pid)
{
    scoped(selection) selection = selection_new();
    g_array_append_val(selection->pids, pid);
    fixture->question.selection = selection;
    scoped(history_cursor) cursor = fixture_cursor(fixture, 0, 0, false);
    fixture_drain(cursor);
    fixture->question.selection = NULL;
    return !stretch_is_empty(history_cursor_hidden(cursor));
}

/* This is too many files to read in full, so queries choose levels and refine their edges. */
static void test_any_range_has_exact_totals(struct fixture *fixture)
{
    open_store(fixture, 720 * HOUR_NS, 720 * HOUR_NS);
    record(fixture, 560);
    g_assert_cmpuint(count_files(fixture, 3), >, 0);
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int i = 0; i < 30; i++) {
        fixture->question.enough_samples = 1000 << i % 6;
        int64_t since_s = g_rand_int_range(random, 1, 10000);
        int64_t until_s = fixture->second - g_rand_int_range(random, 0, 10000);
        assert_exact(fixture, since_s, until_s);
        struct answer answer = fixture_ask(fixture, since_s, until_s, false);
        g_assert_cmpuint(answer.events[EVENT_THINNED], >, 0);
        g_assert_cmpuint(answer.samples, >=, fixture->question.enough_samples);
        g_assert_cmpuint(answer.samples, <, 560 * 1200 / 6);
    }
    /* A short range has full detail, and so has a search for a process that the levels pooled. */
    g_assert_cmpuint(fixture_ask(fixture, 5000, 9000, false).events[EVENT_THINNED], ==, 0);
    g_assert_false(is_hidden(fixture, FIRST_BRIEF_PID + 10 * BRIEF_COUNT - 1));
}

static void test_detail_expires_and_levels_stay(struct fixture *fixture)
{
    /* History ends in the future, so that no more of it expires when the store is opened again. */
    fixture->start_ns += 2 * HOUR_NS;
    open_store(fixture, 3 * HOUR_NS, 720 * HOUR_NS);
    record(fixture, 60);
    for (int run = 0; run < 2; run++) {
        struct store_usage usage = archive_usage(archive_of(fixture));
        g_assert_false(usage.cut_short);
        g_assert_cmpint(ABS(usage.since_ns - fixture_unix_ns(fixture, 0)), <, NS_PER_MS);
        g_assert_cmpint(ABS(usage.detail_since_ns - fixture_unix_ns(fixture, 7 * 3600)), <=,
                        SEGMENT_NS);
        assert_exact(fixture, 10, 36000);
        assert_exact(fixture, 3610, 30001);
        g_assert_true(is_hidden(fixture, FIRST_BRIEF_PID + 10 * BRIEF_COUNT - 1));
        g_assert_false(is_hidden(fixture, QUIET_PID));

        /* Without leave to thin, the older part is a gap, or with `exact` an error. */
        fixture->question.enough_samples = 0;
        struct answer detail = fixture_ask(fixture, 0, 36000, false);
        g_assert_cmpint(ABS(detail.gap_ns[GAP_BEFORE_HISTORY] - 7 * HOUR_NS), <=, SEGMENT_NS);
        g_assert_cmpuint(detail.events[EVENT_THINNED], ==, 0);
        fixture->question.exact = true;
        g_assert_null(fixture_cursor(fixture, fixture_unix_ns(fixture, 20000), 0, false));
        assert_exact(fixture, 30001, 35007);
        fixture->question = (struct question){.enough_samples = UINT32_MAX};
        fixture_close(fixture);
        fixture_open(fixture);
    }
}

static uint64_t directory_bytes(struct fixture *fixture)
{
    g_autoptr(GPtrArray) paths = fixture_files(fixture, "");
    uint64_t bytes = 0;
    for (guint i = 0; i < paths->len; i++)
        bytes += fixture_file_bytes(paths->pdata[i]);
    return bytes;
}

static void test_detail_goes_before_age(struct fixture *fixture)
{
    fixture->options.max_bytes = 256u << 10;
    open_store(fixture, 24 * HOUR_NS, 720 * HOUR_NS);
    for (int i = 0; i < 144; i++) {
        record(fixture, 1);
        g_assert_cmpuint(directory_bytes(fixture), <=, fixture->options.max_bytes);
    }
    struct store_usage usage = archive_usage(archive_of(fixture));
    g_assert_true(usage.cut_short);
    g_assert_cmpint(usage.detail_since_ns, >, fixture_unix_ns(fixture, 12 * 3600));
    g_assert_cmpint(usage.detail_since_ns, <, fixture_unix_ns(fixture, 23 * 3600));
    struct answer answer = fixture_ask(fixture, -1, 86400, false);
    g_assert_cmpint(answer.sample_ns, ==, (144 * (1200 + 1 + BRIEF_COUNT) + 1) * WEIGHT_NS);
    g_assert_cmpuint(answer.events[EVENT_MARK], ==, 144);
}

/* Each segment repeats the same 6 KiB of names, which is a tenth of the limit. */
static void test_smallest_limit_keeps_age(struct fixture *fixture)
{
    fixture->options.max_bytes = 64u << 10;
    open_store(fixture, 24 * HOUR_NS, 720 * HOUR_NS);
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    char path[8000] = {0};
    for (size_t i = 0; i + 1 < sizeof path; i++)
        path[i] = (char)g_rand_int_range(random, '0', 'p');
    for (int i = 0; i < 20; i++) {
        add_sample(fixture, QUIET_PID, fixture->start_ns + fixture->second * NS_PER_S, 0);
        struct event load = {fixture->start_ns, .kind = EVENT_LOAD, .process = 1,
                             .name = dictionary_add_string(fixture->dictionary, path)};
        g_array_append_val(fixture->batch->events, load);
        fixture_idle(fixture, 1);
        fixture_end_segment(fixture);
        rewrite_all(fixture);
    }
    g_assert_cmpint(fixture_ask(fixture, -1, 20, false).sample_ns, ==, 21 * WEIGHT_NS);
}

static void test_lowered_limit_thins_raw_segments(struct fixture *fixture)
{
    open_store(fixture, 24 * HOUR_NS, 720 * HOUR_NS);
    for (int i = 0; i < 80; i++)
        record_segment(fixture);
    fixture_close(fixture);
    fixture->options.max_bytes = directory_bytes(fixture) / 3;
    fixture->options.is_thinned = true;
    fixture_open(fixture);
    /* At this time, one cell of a coarse level is left to reach past the starts of two finer ones.
     */
    archive_index(archive_of(fixture))->until_ns = fixture->start_ns + 643 * MINUTE_NS;
    rewrite_all(fixture);
    g_assert_cmpuint(directory_bytes(fixture), <=, fixture->options.max_bytes);
    g_assert_cmpint(fixture_ask(fixture, -1, fixture->second, false).sample_ns, ==,
                    (80 * (1200 + 1 + BRIEF_COUNT) + 1) * WEIGHT_NS);
}

static void test_retention_limits_every_level(struct fixture *fixture)
{
    fixture->options.max_bytes = 2u << 20;
    open_store(fixture, HOUR_NS, 12 * HOUR_NS);
    for (int i = 0; i < 130; i++) {
        record(fixture, 1);
        int64_t oldest_s = MAX(fixture->second - 12 * 3600, 0);
        int64_t since_ns = archive_usage(archive_of(fixture)).since_ns;
        g_assert_cmpint(since_ns, <=, fixture_unix_ns(fixture, oldest_s) + NS_PER_MS);
        g_assert_cmpint(since_ns, >=, fixture_unix_ns(fixture, oldest_s) - 12 * HOUR_NS / 100);
        g_assert_cmpuint(fixture_ask(fixture, -1000, oldest_s - 433, false).samples, ==, 0);
    }
    g_assert_cmpuint(count_files(fixture, 2), >, 0);
    assert_exact(fixture, 10 * 3600, fixture->second);
}

/* Each rewrite is finished, but the daemon dies before it hears of that. */
static void test_crash_after_any_rewrite(struct fixture *fixture)
{
    fixture->options.max_bytes = 1u << 20;
    open_store(fixture, HOUR_NS, 720 * HOUR_NS);
    for (int i = 0; i < 40; i++)
        record_segment(fixture);
    for (struct rewrite *rewrite; (rewrite = archive_begin_rewrite(archive_of(fixture)));) {
        g_assert_cmpint(rewrite_run(fixture->directory, rewrite->names), ==, 0);
        rewrite_free(rewrite);
        fixture_close(fixture);
        fixture_open(fixture);
        assert_exact(fixture, 600, fixture->second);
        g_autoptr(GPtrArray) paths = fixture_files(fixture, ".profd");
        g_assert_cmpuint(paths->len, ==, archive_index(archive_of(fixture))->segments->len);
    }
    g_assert_cmpuint(count_files(fixture, 2), >, 0);
}

/* Returns how many brief processes a reply has, singly or in pools. */
static uint64_t count_brief(struct fixture *fixture, int64_t since_s, int64_t until_s)
{
    scoped(history_cursor) cursor = fixture_cursor(fixture, fixture_unix_ns(fixture, since_s),
                                                   fixture_unix_ns(fixture, until_s), false);
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    uint64_t pooled = 0;
    for (struct history_part *part; (part = history_cursor_next(cursor));) {
        for (guint i = 0; i < part->batch->events->len; i++) {
            const struct event *event = &g_array_index(part->batch->events, struct event, i);
            uint32_t pid = dictionary_process(part->dictionary, event->process)->pid;
            pooled += event->kind == EVENT_START ? event->value : 0;
            if (event->kind == EVENT_EXIT)
                g_hash_table_add(pids, GUINT_TO_POINTER(pid));
        }
    }
    return pooled + g_hash_table_size(pids);
}

/* Only a level with long cells is left before full detail, so its last cell reaches into that. */
static void test_processes_count_once_at_a_border(struct fixture *fixture)
{
    fixture->options.max_bytes = 1u << 20;
    fixture->start_ns += 30 * NS_PER_S;
    open_store(fixture, 720 * HOUR_NS, 720 * HOUR_NS);
    record(fixture, 40);
    fixture_close(fixture);
    g_autoptr(GPtrArray) paths = fixture_files(fixture, ".profd");
    for (guint i = 0; i < paths->len; i++) {
        struct segment_label label;
        g_assert_true(segment_label_parse(strrchr(paths->pdata[i], '/') + 1, &label));
        if (label.level < 3 && label.sequence < 3 + 20 * !!label.level)
            g_assert_no_errno(unlink(paths->pdata[i]));
    }
    fixture_open(fixture);
    g_assert_cmpuint(fixture_ask(fixture, 0, 1300, false).events[EVENT_THINNED], >, 0);
    g_assert_cmpuint(count_brief(fixture, 0, fixture->second), ==, 40 * BRIEF_COUNT);
}

static void test_damage_costs_only_its_part(struct fixture *fixture)
{
    open_store(fixture, 24 * HOUR_NS, 720 * HOUR_NS);
    record_segment(fixture);
    struct rewrite *rewrite = archive_begin_rewrite(archive_of(fixture));
    g_assert_cmpint(rewrite_run(fixture->directory, rewrite->names), ==, 0);
    archive_end_rewrite(archive_of(fixture), rewrite, 0);

    /* The first part has the notes. */
    const struct segment *detail = archive_index(archive_of(fixture))->segments->pdata[0];
    scoped(segment_reader) reader = segment_reader_new();
    uint64_t offset;
    g_assert_nonnull(segment_reader_read_index(reader, detail, &offset));
    scoped_fd int fd = openat(detail->directory_fd, detail->name, O_WRONLY);
    g_assert_cmpint(pwrite(fd, "damage", 6, (off_t)offset + 8), ==, 6);
    rewrite_all(fixture);
    g_assert_no_errno(unlinkat(detail->directory_fd, detail->name, 0));
    fixture_close(fixture);

    fixture_open(fixture);
    struct answer answer = fixture_ask(fixture, -1, 600, false);
    g_assert_cmpint(answer.sample_ns, ==, (1200 + 1 + BRIEF_COUNT + 1) * WEIGHT_NS);
    g_assert_cmpuint(answer.events[EVENT_MARK], ==, 0);
    g_assert_cmpint(answer.gap_ns[GAP_DAMAGED], ==, SEGMENT_NS);
}

static void test_reader_keeps_replaced_segments(struct fixture *fixture)
{
    open_store(fixture, 24 * HOUR_NS, 720 * HOUR_NS);
    for (int i = 0; i < 3; i++)
        record_segment(fixture);
    struct history_cursor *cursor = fixture_cursor(fixture, 0, 0, false);
    rewrite_all(fixture);
    g_assert_cmpuint(count_files(fixture, 1), >, 0);
    assert_exact(fixture, 1, 1800);
    struct answer answer = fixture_drain(cursor);
    g_assert_cmpuint(answer.samples, ==, 3 * (1200 + 1 + BRIEF_COUNT) + 1);
    g_assert_cmpuint(answer.events[EVENT_GAP], ==, 0);

    g_autoptr(GPtrArray) held = fixture_files(fixture, "_ended.profd");
    g_assert_cmpuint(held->len, ==, 3);
    history_cursor_free(cursor);
    fixture_idle(fixture, 1);
    g_autoptr(GPtrArray) left = fixture_files(fixture, "_ended.profd");
    g_assert_cmpuint(left->len, ==, 0);
}

static void test_removed_level_is_made_again(struct fixture *fixture)
{
    open_store(fixture, 24 * HOUR_NS, 720 * HOUR_NS);
    record(fixture, 1);
    g_autoptr(GPtrArray) paths = fixture_files(fixture, "_level1-1.profd");
    /* The archive notices changes by the directory's time, which has coarse steps. */
    g_usleep(20000);
    unlink(paths->pdata[0]);
    fixture_idle(fixture, 70);
    struct archive *archive = archive_of(fixture);
    struct rewrite *rewrite = archive_begin_rewrite(archive);
    g_usleep(20000);
    g_assert_cmpint(rewrite_run(fixture->directory, rewrite->names), ==, 0);
    archive_end_rewrite(archive, rewrite, 0);
    g_assert_true(g_file_test(paths->pdata[0], G_FILE_TEST_EXISTS));
    g_assert_cmpuint(count_files(fixture, 1), ==, 1);
    g_assert_null(archive_begin_rewrite(archive));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    fixture_add_test("/levels/any-range-has-exact-totals", test_any_range_has_exact_totals);
    fixture_add_test("/levels/detail-expires-and-levels-stay", test_detail_expires_and_levels_stay);
    fixture_add_test("/levels/detail-goes-before-age", test_detail_goes_before_age);
    fixture_add_test("/levels/smallest-limit-keeps-age", test_smallest_limit_keeps_age);
    fixture_add_test("/levels/lowered-limit-thins-raw-segments",
                     test_lowered_limit_thins_raw_segments);
    fixture_add_test("/levels/retention-limits-every-level", test_retention_limits_every_level);
    fixture_add_test("/levels/crash-after-any-rewrite", test_crash_after_any_rewrite);
    fixture_add_test("/levels/processes-count-once-at-a-border",
                     test_processes_count_once_at_a_border);
    fixture_add_test("/levels/damage-costs-only-its-part", test_damage_costs_only_its_part);
    fixture_add_test("/levels/reader-keeps-replaced-segments", test_reader_keeps_replaced_segments);
    fixture_add_test("/levels/removed-level-is-made-again", test_removed_level_is_made_again);
    return g_test_run();
}
