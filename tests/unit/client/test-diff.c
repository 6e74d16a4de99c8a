/* Tests how a diff pairs processes, modules and functions, and which changes count as noise. */
#include "client/filter/range-spec.h"
#include "client/output/text/diff-text.h"
#include "client/present/diff-description.h"
#include "tests/unit/client/profile-fixture.h"

struct comparison {
    struct fixture *old;
    struct fixture *new;
    struct diff *diff;
};

static struct comparison *comparison_new(void)
{
    struct comparison *comparison = g_new(struct comparison, 1);
    *comparison = (struct comparison){.old = fixture_new(), .new = fixture_new()};
    return comparison;
}

static void comparison_free(struct comparison *comparison)
{
    diff_free(comparison->diff);
    fixture_free(comparison->old);
    fixture_free(comparison->new);
    g_free(comparison);
}
DEFINE_SCOPED(comparison, comparison_free)

static const struct diff *compare(struct comparison *both)
{
    diff_free(both->diff);
    both->diff = diff_new(fixture_view(both->old), fixture_view(both->new), PER_UNSTATED);
    return both->diff;
}

static struct diff_causes explain(struct comparison *both)
{
    const struct diff *diff = compare(both);
    scoped(view_labels) old = view_labels_new(diff->views[SIDE_OLD], LABELS_WITH_STACKS);
    scoped(view_labels) new = view_labels_new(diff->views[SIDE_NEW], LABELS_WITH_STACKS);
    return diff_causes_find(diff, (struct view_labels *const[]){old, new});
}

static void add_samples(struct fixture *fixture, const char *stack, int count, int64_t weight_ms)
{
    for (int i = 0; i < count; i++)
        fixture_add(fixture, stack, weight_ms);
}

/* Adds a sample of 1 ms in code that has no symbol, called from `stack`. */
static void add_unnamed(struct fixture *fixture, const char *stack, const char *path,
                        const char *build_id, uint64_t offset)
{
    struct dictionary *dictionary = fixture->profile->dictionary;
    struct module_entry module = {
        .kind = MODULE_FILE,
        .path = dictionary_add_string(dictionary, path),
        .build_id = dictionary_add_string(dictionary, build_id),
    };
    uint32_t location =
        dictionary_add_location(dictionary, dictionary_add_module(dictionary, &module), offset);
    struct sample *sample = fixture_add(fixture, stack, 1);
    sample->stack = dictionary_add_stack(dictionary, sample->stack, location);
}

/* Formats each path as "a;b OLD NEW", in milliseconds and in ranked order. */
static void assert_paths(const struct diff *diff, const char *expected)
{
    g_autoptr(GArray) ranked = diff_rank_paths(diff, -1);
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < ranked->len; i++) {
        uint32_t node = g_array_index(ranked, uint32_t, i);
        diff_path_functions(diff, node, functions);
        for (guint j = 0; j < functions->len; j++)
            g_string_append_printf(
                text, "%s%s", j ? ";" : "",
                diff_function(diff, g_array_index(functions, uint32_t, j))->function.name);
        const struct estimate *sides = diff_node_self(diff, node)->sides;
        g_string_append_printf(text, " %d %d\n", (int)(sides[SIDE_OLD].time_ns / NS_PER_MS),
                               (int)(sides[SIDE_NEW].time_ns / NS_PER_MS));
    }
    g_assert_cmpstr(g_strchomp(text->str), ==, expected);
}

static const struct diff_function *find(const struct diff *diff, const char *name)
{
    g_autoptr(GArray) ranked = diff_rank_functions(diff, -1);
    for (guint i = 0; i < ranked->len; i++) {
        const struct diff_function *row = diff_function(diff, g_array_index(ranked, uint32_t, i));
        if (strcmp(row->function.name, name) == 0)
            return row;
    }
    g_error("no function %s", name);
}

static void test_ranks_by_change(void)
{
    scoped(comparison) both = comparison_new();
    fixture_add(both->old, "app;main;steady", 900);
    fixture_add(both->old, "app;main;gone", 50);
    fixture_add(both->old, "app;main;walk;walk", 10);
    fixture_add(both->new, "app;main;walk;walk", 30);
    fixture_add(both->new, "app;main;walk", 5);
    fixture_add(both->new, "app;main;steady", 900);
    const struct diff *diff = compare(both);
    assert_paths(diff, "app;main;gone 50 0\napp;main;walk;walk 10 30\napp;main;walk 0 5\n"
                       "app;main;steady 900 900");
    g_assert_cmpint(change_ns(&find(diff, "walk")->total), ==, 25 * NS_PER_MS);
    g_assert_cmpint(change_ns(&find(diff, "main")->total), ==, -25 * NS_PER_MS);
    g_assert_cmpint(change_ns(&diff->whole), ==, -25 * NS_PER_MS);

    g_autoptr(GArray) large = diff_rank_functions(diff, 3);
    g_assert_cmpuint(large->len, ==, 1);
    g_assert_true(diff_function(diff, g_array_index(large, uint32_t, 0)) == find(diff, "gone"));
}

static void test_modules_pair_by_version_only(void)
{
    const struct {
        const char *old, *new;
        bool same;
    } cases[] = {
        {"libz.so.1.2.13", "libz.so.1.3", true},
        {"libc-2.31.so", "libc.so.6", true},
        {"libpython3.11.so.1.0", "libpython3.12.so.1.0", true},
        {"libz.so.1", "libzstd.so.1", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        scoped(comparison) both = comparison_new();
        g_autofree char *old = g_strconcat("app;main;f@", cases[i].old, NULL);
        g_autofree char *new = g_strconcat("app;main;f@", cases[i].new, NULL);
        fixture_add(both->old, old, 1);
        fixture_add(both->new, new, 2);
        assert_paths(compare(both),
                     cases[i].same ? "app;main;f 1 2" : "app;main;f 0 2\napp;main;f 1 0");
    }
}

static void test_two_versions_stay_apart(void)
{
    scoped(comparison) both = comparison_new();
    fixture_add(both->old, "app;f@libssl.so.1", 1);
    fixture_add(both->old, "app;f@libssl.so.2", 2);
    fixture_add(both->new, "app;f@libssl.so.3", 4);
    assert_paths(compare(both), "app;f 0 4\napp;f 2 0\napp;f 1 0");
}

static void test_only_the_main_program_is_renamed(void)
{
    scoped(comparison) both = comparison_new();
    fixture_add(both->old, "before;main@before", 90);
    fixture_add(both->old, "sed;main@sed", 2);
    fixture_add(both->new, "after;main@after", 80);
    fixture_add(both->new, "awk;main@awk", 3);
    assert_paths(compare(both), "after;main 90 80\nawk;main 0 3\nsed;main 2 0");
    g_assert_cmpuint(module_matching_renamings(both->diff->matching)->len, ==, 2);
}

static void test_a_process_follows_its_program(void)
{
    scoped(comparison) both = comparison_new();
    fixture_add(both->old, "server;main@server", 1);
    fixture_add(both->old, "worker;main@server", 90);
    fixture_add(both->new, "server-with-a-l;main@server-with-a-long-name", 2);
    fixture_add(both->new, "worker;main@server-with-a-long-name", 80);
    assert_paths(compare(both), "worker;main 90 80\nserver-with-a-l;main 1 2");
}

static void test_unnamed_code_matches_in_one_build_only(void)
{
    const struct {
        const char *old_build, *new_build, *paths;
    } cases[] = {
        {"aa", "aa", "app;libx.so.2+0x20 0 1\napp;libx.so.2+0x10 1 1"},
        {"aa", "bb", "app;libx.so.2+[unnamed] 1 2"},
        {"", "", "app;libx.so.2+[unnamed] 1 2"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        scoped(comparison) both = comparison_new();
        add_unnamed(both->old, "app", "/lib/libx.so.1", cases[i].old_build, 0x10);
        add_unnamed(both->new, "app", "/lib/libx.so.2", cases[i].new_build, 0x10);
        add_unnamed(both->new, "app", "/lib/libx.so.2", cases[i].new_build, 0x20);
        assert_paths(compare(both), cases[i].paths);
    }
}

static void test_noise_follows_the_samples(void)
{
    scoped(comparison) both = comparison_new();
    add_samples(both->old, "app;fine", 100, 1);
    add_samples(both->new, "app;fine", 200, 1);
    add_samples(both->old, "app;coarse", 1, 100);
    add_samples(both->new, "app;coarse", 2, 100);
    const struct diff *diff = compare(both);
    g_assert_false(significance_row_is_noise(&diff->sampling, &find(diff, "fine")->self));
    g_assert_true(significance_row_is_noise(&diff->sampling, &find(diff, "coarse")->self));
}

static void test_a_low_rate_may_miss_a_function(void)
{
    scoped(comparison) both = comparison_new();
    add_samples(both->old, "app;main", 100, 10);
    add_samples(both->new, "app;main", 985, 1);
    add_samples(both->new, "app;rare", 15, 1);
    const struct diff *diff = compare(both);
    g_assert_true(significance_row_is_noise(&diff->sampling, &find(diff, "rare")->self));
}

static void test_chance_is_seldom_called_a_change(void)
{
    enum {
        FUNCTIONS = 400
    };
    scoped(comparison) both = comparison_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 22000; i++) {
        g_autofree char *stack = g_strdup_printf("app;f%d", g_rand_int_range(random, 0, FUNCTIONS));
        fixture_add(i % 11 ? both->new : both->old, stack, i % 11 ? 1 : 10);
    }
    const struct diff *diff = compare(both);
    int changes = 0;
    for (uint32_t id = 1; id <= diff_node_count(diff); id++)
        changes += !significance_row_is_noise(&diff->sampling, diff_node_self(diff, id));
    g_assert_cmpint(changes, <=, FUNCTIONS / 100);
}

static void test_gate(void)
{
    const struct {
        int old_samples, new_samples;
        enum gate gate;
    } cases[] = {
        {1000, 1000, GATE_PASSED},       {1000, 1090, GATE_PASSED},
        {1000, 10, GATE_PASSED},         {1000, 1150, GATE_PASSED_WITHIN_NOISE},
        {1000, 1250, GATE_FAILED},       {10, 1000, GATE_FAILED},
        {10, 99, GATE_TOO_FEW_SAMPLES},  {0, 1000, GATE_TOO_FEW_SAMPLES},
        {1000, 0, GATE_TOO_FEW_SAMPLES}, {0, 0, GATE_TOO_FEW_SAMPLES},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        scoped(comparison) both = comparison_new();
        add_samples(both->old, "app;main", cases[i].old_samples, 1);
        add_samples(both->new, "app;main", cases[i].new_samples, 1);
        g_assert_cmpint(significance_gate(&compare(both)->sampling, 10), ==, cases[i].gate);
        both->old->profile->ended = false;
        g_assert_cmpint(significance_gate(&compare(both)->sampling, 10), ==, GATE_CUT_SHORT);
    }
}

static void test_waits_count_when_both_have_them(void)
{
    scoped(comparison) both = comparison_new();
    fixture_add(both->old, "app;main", 5);
    fixture_add(both->new, "app;main", 5);
    fixture_add(both->new, "app;main;read", 700)->flags = SAMPLE_OFF_CPU;
    assert_paths(compare(both), "app;main 5 5");
    both->old->profile->wall = true;
    assert_paths(compare(both), "app;main;read;[off-cpu] 0 700\napp;main 5 5");
    g_assert_cmpint(change_ns(&both->diff->sampling.cpu), ==, 0);
    g_assert_cmpint(explain(both).causes[0].kind, ==, CAUSE_GREW);
    fixture_add(both->old, "app;main;read", 695)->flags = SAMPLE_OFF_CPU;
    g_assert_cmpint(explain(both).verdict, ==, DIFF_UNCHANGED);
}

/* Adds samples of 1 ms, in a process with that label and container, either of which may be NULL. */
static void add_labelled(struct fixture *fixture, const char *label, const char *container,
                         const char *stack, int count)
{
    struct dictionary *dictionary = fixture->profile->dictionary;
    for (int i = 0; i < count; i++) {
        struct sample *sample = fixture_add(fixture, stack, 1);
        struct thread_entry thread = *dictionary_thread(dictionary, sample->thread);
        struct process_entry process = *dictionary_process(dictionary, thread.process);
        process.label = dictionary_add_string(dictionary, label);
        process.container = process.host_name = dictionary_add_string(dictionary, container);
        thread.process = dictionary_add_process(dictionary, &process);
        sample->thread = dictionary_add_thread(dictionary, &thread);
    }
}

static struct comparison *ranges_new(void)
{
    struct comparison *both = comparison_new();
    both->old->profile->extent = both->new->profile->extent = EXTENT_STRETCH;
    both->old->profile->frequency_hz = both->new->profile->frequency_hz = 1000;
    return both;
}

static void assert_summary(struct comparison *both, const char *expected)
{
    struct diff_causes causes = explain(both);
    g_autoptr(GArray) lines = diff_description_causes(both->diff, &causes);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < lines->len; i++) {
        g_autofree char *line =
            diff_description_whole_line(both->diff, &g_array_index(lines, struct diff_line, i));
        g_string_append_printf(text, "%s%s", i ? "\n" : "", line);
    }
    g_assert_cmpstr(text->str, ==, expected);
}

#define UNCHANGED "No process or call path changed beyond sampling noise."
#define CANCELLED "\nGrowth and shrinkage cancel out in the total."

static void test_the_cause_is_the_deepest_path_with_most_of_the_change(void)
{
    scoped(comparison) both = comparison_new();
    add_samples(both->old, "app;main;steady", 500, 1);
    add_samples(both->new, "app;main;steady", 510, 1);
    assert_summary(both, UNCHANGED);
    add_samples(both->new, "app;main;load;parse;a", 200, 1);
    add_samples(both->new, "app;main;load;parse;b", 200, 1);
    assert_summary(both, "app grew: +410.0 ms, from 500.0 to 910.0\n"
                         "+400.0 ms in app;main;load;parse");
    add_samples(both->new, "app;main;write;entry@[kernel];copy@[kernel]", 2000, 1);
    assert_summary(both, "app grew: +2,410.0 ms, from 500.0 to 2,910.0\n"
                         "+2,000.0 ms in app;main;write;entry");
}

static void test_a_label_and_its_container_are_named(void)
{
    scoped(comparison) both = ranges_new();
    for (int side = 0; side < SIDE_COUNT; side++) {
        struct fixture *fixture = side == SIDE_OLD ? both->old : both->new;
        add_labelled(fixture, "py a.py", "web", "py;main;work", 1000);
        add_labelled(fixture, "py b.py", "web", "py;main;work", 100);
        add_labelled(fixture, "py b.py", "jobs", "py;main;work", side == SIDE_OLD ? 100 : 900);
    }
    assert_summary(both, "py b.py grew in container jobs: +80.0 ms/s, from 20.0 to 100.0\n"
                         "+80.0 ms/s in py;main;work");
    both->old->filters->by = both->new->filters->by = GROUP_BY_CONTAINER;
    assert_summary(both, "py b.py (container jobs) grew: +80.0 ms/s, from 10.0 to 90.0\n"
                         "+80.0 ms/s in jobs;main;work");
}

static void test_many_labels_stay_one_process(void)
{
    scoped(comparison) both = ranges_new();
    for (int i = 0; i < 20; i++) {
        g_autofree char *label = g_strdup_printf("cc1 %d.c", i);
        add_labelled(both->new, label, NULL, "cc1;main;compile", 50);
    }
    assert_summary(both, "cc1 appeared: +100.0 ms/s, with no samples before\n"
                         "+100.0 ms/s in cc1;main;compile");
}

static void test_in_history_another_program_is_no_renaming(void)
{
    scoped(comparison) both = ranges_new();
    add_samples(both->old, "gzip;deflate@gzip", 1000, 1);
    add_samples(both->new, "sort;merge@sort", 900, 1);
    assert_summary(both, "gzip vanished: -100.0 ms/s, with no samples after\n"
                         "-100.0 ms/s in gzip;deflate\n"
                         "sort appeared: +90.0 ms/s, with no samples before\n"
                         "+90.0 ms/s in sort;merge" CANCELLED);

    scoped(comparison) scripts = ranges_new();
    add_labelled(scripts->old, "py a.py", NULL, "py;work", 1000);
    add_labelled(scripts->new, "py b.py", NULL, "py;work", 900);
    assert_summary(scripts, "py a.py vanished: -100.0 ms/s, with no samples after\n"
                            "-100.0 ms/s in py;work\n"
                            "py b.py appeared: +90.0 ms/s, with no samples before\n"
                            "+90.0 ms/s in py;work" CANCELLED);
    scripts->old->profile->extent = scripts->new->profile->extent = EXTENT_RUN;
    assert_summary(scripts, UNCHANGED);
}

static void test_only_programs_are_paired_by_version(void)
{
    scoped(comparison) both = ranges_new();
    add_labelled(both->old, NULL, "web-1", "app;main", 100);
    add_labelled(both->new, NULL, "web-2", "app;main", 100);
    both->old->filters->by = both->new->filters->by = GROUP_BY_CONTAINER;
    g_assert_cmpuint(module_matching_renamings(compare(both)->matching)->len, ==, 0);
}

static void test_two_dumps_do_not_lend_one_script_the_time_of_another(void)
{
    scoped(comparison) both = ranges_new();
    both->old->profile->from_file = both->new->profile->from_file = true;
    add_labelled(both->old, "py a.py", NULL, "py;work", 200);
    add_labelled(both->new, "py b.py", NULL, "py;work", 900);
    assert_summary(both, "py b.py appeared: +90.0 ms/s, with no samples before\n"
                         "+90.0 ms/s in py;work\n"
                         "py a.py vanished: -20.0 ms/s, with no samples after\n"
                         "-20.0 ms/s in py;work");
    both->old->profile->extent = both->new->profile->extent = EXTENT_RUN;
    assert_summary(both, "py grew: +700.0 ms, from 200.0 to 900.0\n+700.0 ms in py;work");
}

static void test_a_deploy_replaces_containers_and_changes_nothing(void)
{
    scoped(comparison) both = ranges_new();
    both->old->filters->by = both->new->filters->by = GROUP_BY_CONTAINER;
    add_labelled(both->old, "py a.py", "shop-7d9f8c6b5-x2x7k", "py;work", 1000);
    add_labelled(both->new, "py a.py", "shop-7d9f8c6b5-x2x7k", "py;work", 100);
    add_labelled(both->new, "py a.py", "shop-5c8d7b9f4-q4w8z", "py;work", 450);
    add_labelled(both->new, "py a.py", "shop-5c8d7b9f4-m2n6p", "py;work", 450);
    assert_summary(both, UNCHANGED);

    add_labelled(both->old, "py b.py", "shop-7d9f8c6b5-x2x7k", "py;idle", 500);
    add_labelled(both->new, "py b.py", "shop-5c8d7b9f4-q4w8z", "py;idle", 500);
    add_labelled(both->new, "py a.py", "shop-5c8d7b9f4-q4w8z", "py;audit", 400);
    add_labelled(both->new, "py a.py", "shop-5c8d7b9f4-m2n6p", "py;audit", 400);
    assert_summary(both, "py a.py (container shop) grew: +80.0 ms/s, from 100.0 to 180.0\n"
                         "+80.0 ms/s in shop;audit");
    both->old->filters->by = both->new->filters->by = GROUP_BY_PROCESS;
    assert_summary(both, "py a.py grew in container shop: +80.0 ms/s, from 100.0 to 180.0\n"
                         "+80.0 ms/s in py;audit");
}

static void test_replicas_that_stay_are_kept_apart(void)
{
    scoped(comparison) both = ranges_new();
    add_labelled(both->old, NULL, "shop-x2x7k", "app;work", 500);
    add_labelled(both->old, NULL, "shop-q4w8z", "app;work", 500);
    add_labelled(both->new, NULL, "shop-x2x7k", "app;work", 500);
    add_labelled(both->new, NULL, "shop-q4w8z", "app;work", 1500);
    assert_summary(both, "app grew in container shop-q4w8z: +100.0 ms/s, from 100.0 to 200.0\n"
                         "+100.0 ms/s in app;work");
}

static void test_a_container_that_takes_over_is_not_blamed(void)
{
    scoped(comparison) both = ranges_new();
    add_labelled(both->old, NULL, "blue", "app;work", 2000);
    add_labelled(both->new, NULL, "green", "app;work", 2000);
    add_labelled(both->old, NULL, "jobs", "app;work", 100);
    add_labelled(both->new, NULL, "jobs", "app;work", 900);
    assert_summary(both, "app grew in container jobs: +80.0 ms/s, from 210.0 to 290.0\n"
                         "+80.0 ms/s in app;work");
}

static void test_time_that_moves_within_a_process(void)
{
    scoped(comparison) both = comparison_new();
    add_samples(both->old, "app;main;parse", 800, 1);
    add_samples(both->old, "app;main;render", 200, 1);
    add_samples(both->new, "app;main;parse", 300, 1);
    add_samples(both->new, "app;main;render", 700, 1);
    assert_summary(both, "app is level within noise, at 1,000.0 ms, but its time moved:\n"
                         "+500.0 ms in app;main;render\n-500.0 ms in app;main;parse" CANCELLED);
}

static void test_a_spread_change_is_called_so(void)
{
    scoped(comparison) paths = comparison_new();
    scoped(comparison) processes = ranges_new();
    for (int i = 0; i < 10; i++) {
        g_autofree char *stack = g_strdup_printf("app;main;f%d;malloc", i);
        add_samples(paths->old, stack, 100, 1);
        add_samples(paths->new, stack, 200, 1);
        g_autofree char *process = g_strdup_printf("%c;main", 'a' + i);
        add_samples(processes->old, process, 100, 1);
        add_samples(processes->new, process, 130, 1);
    }
    assert_summary(paths, "app grew: +1,000.0 ms, from 1,000.0 to 2,000.0\n"
                          "no single call path: spread below app;main\n"
                          "+1,000.0 ms in malloc, from many callers");
    assert_summary(processes, "No single process accounts for the change.");
}

static void test_missing_data_invents_no_change(void)
{
    scoped(comparison) gap = ranges_new();
    add_samples(gap->old, "app;main", 200, 1);
    add_samples(gap->new, "app;main", 1000, 1);
    fixture_add_event(gap->old, EVENT_GAP, NULL, 0)->duration_ns = 8 * NS_PER_S;
    assert_summary(gap, UNCHANGED);

    scoped(comparison) brief = ranges_new();
    add_samples(brief->old, "app;main", 1000, 1);
    brief->new->profile->until_ns = FIXTURE_START_NS + 5 * NS_PER_MS;
    assert_summary(brief, UNCHANGED);
    g_assert_true(significance_total_is_noise(&brief->diff->sampling));

    scoped(comparison) loss = ranges_new();
    add_samples(loss->old, "app;main", 1000, 1);
    add_samples(loss->new, "app;main", 500, 1);
    fixture_add_event(loss->old, EVENT_LOSS, NULL, 0)->value = 500;
    g_assert_false(explain(loss).lacks_samples[SIDE_OLD]);
    fixture_add_event(loss->new, EVENT_LOSS, NULL, 0)->value = 500;
    g_assert_true(explain(loss).lacks_samples[SIDE_NEW]);
}

static void test_chance_is_seldom_called_a_cause(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int causes = 0;
    for (int trial = 0; trial < 40; trial++) {
        scoped(comparison) both = ranges_new();
        for (int i = 0; i < 1000; i++) {
            g_autofree char *stack =
                g_strdup_printf("%c;f%d;g%d", g_rand_int_range(random, 'a', 'd'),
                                g_rand_int_range(random, 0, 4), g_rand_int_range(random, 0, 4));
            fixture_add(g_rand_boolean(random) ? both->old : both->new, stack, 1);
        }
        causes += explain(both).verdict != DIFF_UNCHANGED;
    }
    g_assert_cmpint(causes, <=, 2);
}

static void test_ranges_split_at_the_dots_between_two_times(void)
{
    const struct {
        const char *text, *since, *until;
    } cases[] = {
        {"1.5h..0.5h", "1.5h", "0.5h"},     {"mark:v1.2..mark:v1.3", "mark:v1.2", "mark:v1.3"},
        {"mark:a..b..", "mark:a..b", NULL}, {"mark:done...", "mark:done.", NULL},
        {"..mark:a..b", NULL, "mark:a..b"}, {"14:00:00.5 .. +3s", "14:00:00.5", "+3s"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        scoped(range_spec) spec = range_spec_parse(cases[i].text, FIXTURE_START_NS, NULL);
        g_assert_cmpstr(spec->since ? spec->since->text : NULL, ==, cases[i].since);
        g_assert_cmpstr(spec->until ? spec->until->text : NULL, ==, cases[i].until);
    }
    g_assert_null(range_spec_parse("../a.profd", FIXTURE_START_NS, NULL));
    g_assert_null(range_spec_parse("2h...1h", FIXTURE_START_NS, NULL));
}

static void test_text_fits_and_is_inert(void)
{
    scoped(comparison) both = comparison_new();
    g_autofree char *name = g_strnfill(300, 'x');
    g_autofree char *stack = g_strdup_printf("new\033[2J;main;%s;%s\033[2J@%s", name, name, name);
    fixture_add(both->old, "old;main", 5);
    fixture_add(both->new, stack, 5);

    g_autofree char *text = NULL;
    size_t size;
    struct terminal terminal = {.file = open_memstream(&text, &size), .columns = 80};
    struct diff_causes causes = explain(both);
    diff_text_print(&terminal, both->diff, &causes, (const char *const[]){"a", "b"}, -1);
    fclose(terminal.file);
    g_assert_null(strchr(text, '\033'));
    g_assert_nonnull(strstr(text, "-5.0 ~"));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        g_assert_cmpint(terminal_width(*line), <=, 80);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/diff/ranks-by-change", test_ranks_by_change);
    g_test_add_func("/diff/modules-pair-by-version-only", test_modules_pair_by_version_only);
    g_test_add_func("/diff/two-versions-stay-apart", test_two_versions_stay_apart);
    g_test_add_func("/diff/only-the-main-program-is-renamed",
                    test_only_the_main_program_is_renamed);
    g_test_add_func("/diff/a-process-follows-its-program", test_a_process_follows_its_program);
    g_test_add_func("/diff/unnamed-code", test_unnamed_code_matches_in_one_build_only);
    g_test_add_func("/diff/noise-follows-the-samples", test_noise_follows_the_samples);
    g_test_add_func("/diff/a-low-rate-may-miss-a-function", test_a_low_rate_may_miss_a_function);
    g_test_add_func("/diff/chance-is-seldom-a-change", test_chance_is_seldom_called_a_change);
    g_test_add_func("/diff/gate", test_gate);
    g_test_add_func("/diff/waits", test_waits_count_when_both_have_them);
    g_test_add_func("/diff/the-cause-is-the-deepest-path-with-most-of-the-change",
                    test_the_cause_is_the_deepest_path_with_most_of_the_change);
    g_test_add_func("/diff/a-label-and-its-container-are-named",
                    test_a_label_and_its_container_are_named);
    g_test_add_func("/diff/many-labels-stay-one-process", test_many_labels_stay_one_process);
    g_test_add_func("/diff/in-history-another-program-is-no-renaming",
                    test_in_history_another_program_is_no_renaming);
    g_test_add_func("/diff/only-programs-are-paired-by-version",
                    test_only_programs_are_paired_by_version);
    g_test_add_func("/diff/two-dumps-do-not-lend-one-script-the-time-of-another",
                    test_two_dumps_do_not_lend_one_script_the_time_of_another);
    g_test_add_func("/diff/a-deploy-replaces-containers-and-changes-nothing",
                    test_a_deploy_replaces_containers_and_changes_nothing);
    g_test_add_func("/diff/replicas-that-stay-are-kept-apart",
                    test_replicas_that_stay_are_kept_apart);
    g_test_add_func("/diff/a-container-that-takes-over-is-not-blamed",
                    test_a_container_that_takes_over_is_not_blamed);
    g_test_add_func("/diff/time-that-moves-within-a-process",
                    test_time_that_moves_within_a_process);
    g_test_add_func("/diff/a-spread-change-is-called-so", test_a_spread_change_is_called_so);
    g_test_add_func("/diff/missing-data-invents-no-change", test_missing_data_invents_no_change);
    g_test_add_func("/diff/chance-is-seldom-called-a-cause", test_chance_is_seldom_called_a_cause);
    g_test_add_func("/diff/ranges-split-at-the-dots-between-two-times",
                    test_ranges_split_at_the_dots_between_two_times);
    g_test_add_func("/diff/text-fits-and-is-inert", test_text_fits_and_is_inert);
    return g_test_run();
}
