/* Tests timelines of thinned history: totals of several periods, heavy samples, and pools. */
#include "client/output/json/timeline-json.h"
#include "client/output/text/timeline-text.h"
#include "tests/unit/client/profile-fixture.h"

#define BUCKETS 60
#define HOUR_S INT64_C(3600)

static int64_t at(int64_t seconds)
{
    return FIXTURE_START_NS + seconds * NS_PER_S;
}

/* The first `thinned_s` seconds have cells of an hour. */
static struct fixture *history_new(int64_t length_s, int64_t thinned_s)
{
    struct fixture *fixture = fixture_new();
    fixture->profile->until_ns = at(length_s);
    struct event *level = fixture_add_event(fixture, EVENT_THINNED, NULL, 0);
    level->cause = THINNED_LEVEL;
    level->duration_ns = thinned_s * NS_PER_S;
    level->value = HOUR_S * NS_PER_S;
    return fixture;
}

static void add_total(struct fixture *fixture, int64_t start_s, int64_t length_s, int64_t cpus)
{
    struct event *total = fixture_add_event(fixture, EVENT_TOTAL, NULL, start_s * 1000);
    total->process = fixture_process(fixture, "app", 0);
    total->duration_ns = length_s * NS_PER_S;
    total->value = cpus * total->duration_ns;
}

static struct sample *add_heavy(struct fixture *fixture, const char *stack, int64_t time_s,
                                int64_t weight_s)
{
    struct sample *sample = fixture_add(fixture, stack, weight_s * 1000);
    sample->time_ns = at(time_s);
    sample->count = weight_s * 100;
    return sample;
}

static void move_to_process(struct fixture *fixture, struct sample *sample,
                            struct process_entry process)
{
    struct dictionary *dictionary = fixture->profile->dictionary;
    process.name = dictionary_add_string(dictionary, "cc1");
    struct thread_entry thread = {.process = dictionary_add_process(dictionary, &process),
                                  .tid = process.pid};
    sample->thread = dictionary_add_thread(dictionary, &thread);
}

static char *print(struct fixture *fixture, enum track_kind kind, bool as_json)
{
    char *text = NULL;
    size_t size;
    struct terminal terminal = {.file = open_memstream(&text, &size), .columns = 300};
    scoped(timeline) timeline = timeline_new(fixture_view(fixture), kind, BUCKETS);
    timeline_text_find_stalls(timeline, fixture->view);
    struct time_axis axis = {timeline->range, true, FIXTURE_START_NS};
    if (as_json)
        timeline_json_print(terminal.file, fixture->view, "history", timeline, 0);
    else
        timeline_text_print(&terminal, fixture->view, timeline, &axis,
                            (struct timeline_text_options){.min_percent = -1});
    fclose(terminal.file);
    return text;
}

static void assert_has(const char *text, const char *part)
{
    if (!strstr(text, part))
        g_error("'%s' is not in:\n%s", part, text);
}

static void test_each_period_keeps_its_own_spike(void)
{
    scoped(fixture) fixture = history_new(60 * HOUR_S, 59 * HOUR_S);
    /* A file ends just before the first hour does. */
    add_total(fixture, 0, HOUR_S - 8, 1);
    add_total(fixture, HOUR_S - 8, 4, 2);
    for (int64_t hour = 1; hour < 59; hour++)
        add_total(fixture, hour * HOUR_S, HOUR_S, hour == 20 ? 4 : 1);
    for (int64_t second = 0; second < HOUR_S; second += 10)
        add_total(fixture, 59 * HOUR_S + second, 10, second == 500 ? 8 : 1);
    scoped(timeline) timeline = timeline_new(fixture_view(fixture), TRACK_NAME, BUCKETS);
    g_assert_cmpint(timeline->total->cpu_ns, ==, (63 * HOUR_S + 70) * NS_PER_S);
    for (uint32_t i = 0; i < BUCKETS; i++)
        g_assert_cmpfloat(track_bucket(timeline->total, i).load, ==, i == 20 ? 4 : i == 59 ? 8 : 1);

    g_autofree char *text = print(fixture, TRACK_NAME, false);
    assert_has(text, "periods of up to 1 h.");
    assert_has(text, "Peak of 8.0 CPUs over 10 s:\n  --since +212900s --until +212910s\n");
    assert_has(text, "Peak of 4.0 CPUs over 1 h;");
    assert_has(text, "--since +72000s --until +75600s\n");
}

static void test_a_recurring_mark_does_not_hide_a_rare_one(void)
{
    scoped(fixture) fixture = history_new(HOUR_S, HOUR_S);
    for (int64_t minute = 0; minute < 60; minute++)
        fixture_add_event(fixture, EVENT_MARK, minute == 50 ? "deploy" : "tick", minute * 60000);
    g_autofree char *text = print(fixture, TRACK_NAME, false);
    assert_has(text, "+0.000s  mark:tick  by root, the first of 59\n");
    assert_has(text, "+3000.000s  mark:deploy  by root\n");
}

static void test_a_range_within_a_cell_is_level_and_says_so(void)
{
    scoped(fixture) fixture = history_new(600, 600);
    add_heavy(fixture, "app;parse", 30, 150);
    add_heavy(fixture, "app;parse", 40, 150);
    scoped(timeline) timeline = timeline_new(fixture_view(fixture), TRACK_THREAD, BUCKETS);
    for (uint32_t i = 0; i < BUCKETS; i++)
        g_assert_cmpfloat_with_epsilon(track_bucket(timeline->total, i).load, 0.5, 1e-6);
    g_assert_cmpint(timeline->total->cpu_ns, ==, 300 * NS_PER_S);
    g_assert_cmpint(timeline->peak.until_ns - timeline->peak.since_ns, ==, 600 * NS_PER_S);
    g_autofree char *text = print(fixture, TRACK_THREAD, false);
    assert_has(text, "periods of 1 h, so a shorter range is only an estimate");
}

static void test_stretches_need_samples_and_not_weight(void)
{
    for (int count = 4; count <= 40; count *= 10) {
        scoped(fixture) fixture = history_new(HOUR_S, HOUR_S);
        for (int i = 0; i < count; i++)
            add_heavy(fixture, "app;parse", i, HOUR_S / count);
        scoped(timeline) timeline = timeline_new(fixture_view(fixture), TRACK_PROCESS, BUCKETS);
        const struct track *track = timeline->tracks->pdata[0];
        g_assert_cmpuint(track->stretches->len, ==, count == 40);
    }
}

static void test_many_samples_show_a_spike_within_a_cell(void)
{
    scoped(fixture) fixture = history_new(HOUR_S, HOUR_S);
    for (int i = 0; i < 900; i++)
        add_heavy(fixture, "app;parse", i * 4, 1);
    for (int i = 0; i < 300; i++)
        add_heavy(fixture, "app;parse", 600 + i, 1);
    scoped(timeline) timeline = timeline_new(fixture_view(fixture), TRACK_PROCESS, BUCKETS);
    for (uint32_t i = 0; i < BUCKETS; i++)
        g_assert_cmpfloat_with_epsilon(track_bucket(timeline->total, i).load,
                                       i >= 10 && i < 15 ? 1.25 : 0.25, 1e-6);
}

static void test_a_few_samples_close_together_are_a_burst(void)
{
    scoped(fixture) fixture = history_new(HOUR_S, HOUR_S);
    for (int i = 1; i < 12; i++)
        add_heavy(fixture, "app;parse", 600 + i * 10, 10);
    scoped(timeline) timeline = timeline_new(fixture_view(fixture), TRACK_PROCESS, BUCKETS);
    for (uint32_t i = 0; i < BUCKETS; i++)
        g_assert_cmpint(track_bucket(timeline->total, i).cpu_ns / NS_PER_S, ==,
                        i == 10 || i == 11 ? 55 : 0);
}

static void test_a_process_is_not_drawn_before_its_start(void)
{
    scoped(fixture) fixture = history_new(HOUR_S, HOUR_S);
    move_to_process(fixture, add_heavy(fixture, "cc1;parse", 3000, 1800),
                    (struct process_entry){.pid = 7, .start_ns = at(1800)});
    scoped(timeline) timeline = timeline_new(fixture_view(fixture), TRACK_PROCESS, BUCKETS);
    for (uint32_t i = 0; i < BUCKETS; i++)
        g_assert_cmpfloat_with_epsilon(track_bucket(timeline->total, i).load, i >= 30, 1e-6);
}

static void test_a_pool_joins_brief_runs_and_has_no_pid(void)
{
    scoped(fixture) fixture = history_new(HOUR_S, HOUR_S);
    fixture->profile->wall = fixture->profile->stalls = true;
    struct process_entry pool = {.pool = POOL_OF_PROCESSES};
    move_to_process(fixture, add_heavy(fixture, "cc1;parse", 3590, 10),
                    (struct process_entry){.pid = 7, .start_ns = at(3580)});
    struct sample *pooled = add_heavy(fixture, "cc1;parse", 10, 100);
    move_to_process(fixture, pooled, pool);
    struct event *starts = fixture_add_event(fixture, EVENT_START, NULL, 20000);
    starts->process = dictionary_thread(fixture->profile->dictionary, pooled->thread)->process;
    starts->value = 30;
    struct sample *wait = fixture_add(fixture, "cc1;save", 5000);
    wait->time_ns = at(100);
    wait->flags = wait_flags(WAIT_DISK);
    move_to_process(fixture, wait, pool);

    for (enum track_kind kind = TRACK_PROCESS; kind <= TRACK_THREAD; kind++) {
        scoped(timeline) timeline = timeline_new(fixture_view(fixture), kind, BUCKETS);
        g_assert_cmpuint(timeline->tracks->len, ==, 1);
        g_autofree char *text = print(fixture, kind, false);
        assert_has(text, kind == TRACK_THREAD ? "  pooled" : "  31 runs");
        assert_has(text, "profctl tree --wall --since +100.000s --until +105.000s\n");
        g_assert_null(strstr(text, "id 0"));
        g_autofree char *json = print(fixture, kind, true);
        assert_has(json, "\"has_pool\":true");
        g_assert_null(strstr(json, "id\":0"));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/thinned-timeline/periods", test_each_period_keeps_its_own_spike);
    g_test_add_func("/thinned-timeline/short-range",
                    test_a_range_within_a_cell_is_level_and_says_so);
    g_test_add_func("/thinned-timeline/marks", test_a_recurring_mark_does_not_hide_a_rare_one);
    g_test_add_func("/thinned-timeline/stretches", test_stretches_need_samples_and_not_weight);
    g_test_add_func("/thinned-timeline/steps", test_many_samples_show_a_spike_within_a_cell);
    g_test_add_func("/thinned-timeline/burst", test_a_few_samples_close_together_are_a_burst);
    g_test_add_func("/thinned-timeline/life", test_a_process_is_not_drawn_before_its_start);
    g_test_add_func("/thinned-timeline/pools", test_a_pool_joins_brief_runs_and_has_no_pid);
    return g_test_run();
}
