/* Tests how a view filters and sums samples, and that the times in every tree add up. */
#include "client/analysis/callers.h"
#include "client/analysis/function-lookup.h"
#include "client/analysis/functions.h"
#include "client/analysis/process-tree.h"
#include "client/analysis/tree.h"
#include "client/model/view-samples.h"
#include "client/model/view-threads.h"
#include "client/output/export/export.h"
#include "common/stream/stream-file.h"
#include "tests/unit/client/profile-fixture.h"

static void assert_folded(struct fixture *fixture, const char *expected)
{
    g_autofree char *folded = fixture_folded(fixture_view(fixture));
    g_assert_cmpstr(folded, ==, expected);
}

static void test_stack_shapes(void)
{
    scoped(fixture) fixture = fixture_new();
    fixture_add(fixture, "app;main+inlined;read;vfs_read@[kernel]", 1);
    fixture_add(fixture, "app;leaf", 2)->flags = SAMPLE_INCOMPLETE;
    fixture_add(fixture, "app;main", 3)->flags = SAMPLE_OFF_CPU;
    fixture_add(fixture, "app;main", 4);
    fixture_add(fixture, "app;main@other", 4);
    fixture_add(fixture, "app;main;secret", 5)->flags = SAMPLE_SUSPENDED;
    fixture_add(fixture, "kworker", 6);
    assert_folded(fixture, "app;[incomplete];leaf 2000\napp;main 8000\napp;main;[off-cpu] 3000\n"
                           "app;main;inlined;read;vfs_read_[k] 1000\nkworker 6000");
    const struct summary *summary = &fixture->view->summary;
    g_assert_cmpuint(summary->samples, ==, 6);
    g_assert_cmpuint(summary->incomplete, ==, 1);
    g_assert_cmpint(summary->cpu_ns, ==, 17 * NS_PER_MS);
    g_assert_cmpint(summary->off_cpu_ns, ==, 3 * NS_PER_MS);
    g_assert_cmpint(summary->suspended_ns, ==, 5 * NS_PER_MS);
    fixture->filters->include_suspended = true;
    g_assert_cmpint(fixture_view(fixture)->summary.cpu_ns, ==, 22 * NS_PER_MS);
}

static void test_folded_merges_twins(void)
{
    scoped(fixture) fixture = fixture_new();
    fixture_add(fixture, "app;init@one;shared;left", 1);
    fixture_add(fixture, "app;init@two;shared;left", 2);
    fixture_add(fixture, "app;init@two;shared;right;deeper", 4);
    fixture_add(fixture, "app;other", 8);
    assert_folded(fixture, "app;init;shared;left 3000\napp;init;shared;right;deeper 4000\n"
                           "app;other 8000");
}

static void test_unnamed_code(void)
{
    scoped(fixture) fixture = fixture_new();
    struct dictionary *dictionary = fixture->profile->dictionary;
    struct module_entry module = {.kind = MODULE_FILE,
                                  .path = dictionary_add_string(dictionary, "/lib/a;b\n\xff.so")};
    struct function_entry function = {.address = 0x1a2b0,
                                      .module = dictionary_add_module(dictionary, &module)};
    struct source_frame frame = {.function = dictionary_add_function(dictionary, &function)};
    for (uint64_t offset = 1; offset <= 3; offset++) {
        uint32_t location = dictionary_add_location(dictionary, function.module, offset);
        if (offset < 3)
            dictionary_name_location(dictionary, location, &frame, 1);
        fixture_add(fixture, "app", 1)->stack = dictionary_add_stack(dictionary, 0, location);
    }
    assert_folded(fixture, "app;a:b?\ufffd.so+0x1a2b0 2000\napp;a:b?\ufffd.so+0x3 1000");

    module.segments = dictionary_add_string(dictionary, "0,10,400000 1000,200,601000");
    module.path = dictionary_add_string(dictionary, "/bin/fixed");
    uint32_t location =
        dictionary_add_location(dictionary, dictionary_add_module(dictionary, &module), 0x1042);
    fixture_add(fixture, "app", 5)->stack = dictionary_add_stack(dictionary, 0, location);
    g_autofree char *folded = fixture_folded(fixture_view(fixture));
    g_assert_nonnull(strstr(folded, "app;fixed+0x601042 5000"));
}

static void test_filters(void)
{
    scoped(fixture) fixture = fixture_new();
    fixture_add(fixture, "app;early", 1);
    fixture_add(fixture, "app;first", 1)->time_ns += 2 * NS_PER_S;
    fixture_add(fixture, "app;late", 1)->time_ns += 3 * NS_PER_S;
    fixture_add(fixture, "other;first", 1)->time_ns += 2 * NS_PER_S;
    fixture_add(fixture, "app;sleep", 9000)->flags = SAMPLE_OFF_CPU;
    fixture_add_event(fixture, EVENT_LOSS, NULL, 2500)->value = 7;
    fixture_add_event(fixture, EVENT_LOSS, NULL, 3000)->value = 100;
    fixture_add_event(fixture, EVENT_GAP, NULL, 0)->duration_ns = 2250 * NS_PER_MS;
    fixture->filters->since = time_spec_parse("+2s", 0, NULL);
    fixture->filters->until = time_spec_parse("7s ago", 0, NULL);
    g_ptr_array_add(fixture->filters->selection->processes, g_strdup("a*"));
    assert_folded(fixture, "app;first 1000\napp;sleep;[off-cpu] 1000000");
    g_assert_cmpuint(fixture->view->summary.lost, ==, 7);
    g_assert_cmpint(fixture->view->summary.gaps_ns[GAP_UNKNOWN], ==, 250 * NS_PER_MS);
}

/* Uses few function names, so that every kind of recursion is common. */
static struct fixture *random_fixture(guint32 seed)
{
    static const char *const frames[] = {"a", "b", "c", "d", "a+b", "c+c", "k@[kernel]"};
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct fixture *fixture = fixture_new();
    for (int i = 0; i < 200; i++) {
        g_autoptr(GString) stack = g_string_new(g_rand_boolean(random) ? "one" : "two");
        for (int depth = g_rand_int_range(random, 0, 9); depth > 0; depth--)
            g_string_append_printf(stack, ";%s",
                                   frames[g_rand_int_range(random, 0, G_N_ELEMENTS(frames))]);
        struct sample *sample = fixture_add(fixture, stack->str, g_rand_int_range(random, 1, 50));
        sample->flags = g_rand_boolean(random) ? 0 : g_rand_int_range(random, 0, 8);
    }
    return fixture;
}

static void assert_tree_adds_up(const struct view *view, bool inverted, struct tree_limits limits)
{
    scoped(tree) tree = tree_new(view, inverted);
    scoped(tree_walk) walk = tree_walk_new(tree, limits);
    /* For each depth, the time that the children of the open node have yet to account for. */
    int64_t owed_ns[32] = {view->summary.cpu_ns + view->summary.off_cpu_ns -
                           tree_walk_top(walk)->pruned_ns};
    int64_t waits_ns = 0;
    for (struct tree_row row; tree_walk_next(walk, &row);) {
        g_assert_cmpint(owed_ns[row.depth + 1], ==, 0);
        owed_ns[row.depth] -= row.total_ns;
        owed_ns[row.depth + 1] = row.total_ns - row.self_ns - row.pruned_ns;
        waits_ns += row.depth == 1 ? row.off_cpu_ns : 0;
    }
    for (size_t depth = 0; depth < G_N_ELEMENTS(owed_ns); depth++)
        g_assert_cmpint(owed_ns[depth], ==, 0);
    if (limits.min_percent <= 0)
        g_assert_cmpint(waits_ns, ==, view->summary.off_cpu_ns);
}

static void test_totals_add_up(void)
{
    for (guint32 seed = 0; seed < 30; seed++) {
        scoped(fixture) fixture = random_fixture(seed);
        const struct view *view = fixture_view(fixture);
        for (int inverted = 0; inverted <= 1; inverted++) {
            assert_tree_adds_up(view, inverted, (struct tree_limits){0});
            assert_tree_adds_up(view, inverted, (struct tree_limits){.depth = 5, .min_percent = 2});
        }
    }
}

static struct function_time count_by_sample(const struct view *view, uint32_t function)
{
    struct function_time time = {0};
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    for (struct sample_cursor at = {0}; view_next_sample(view, &at);) {
        struct sample sample = at.sample;
        view_stack_frames(view, view_stack(view, at.stack), frames);
        bool present = false;
        bool is_leaf = false;
        for (guint j = 0; j < frames->len; j++) {
            is_leaf = g_array_index(frames, struct frame, j).function == function;
            present |= is_leaf;
        }
        time.self_ns += is_leaf ? sample.weight_ns : 0;
        time.total_ns += present ? sample.weight_ns : 0;
        time.off_cpu_ns += present && (sample.flags & SAMPLE_OFF_CPU) ? sample.weight_ns : 0;
    }
    return time;
}

static void test_recursion_counts_once(void)
{
    for (guint32 seed = 0; seed < 30; seed++) {
        scoped(fixture) fixture = random_fixture(seed);
        const struct view *view = fixture_view(fixture);
        g_autoptr(GArray) ranked = functions_rank(view);
        g_assert_cmpuint(ranked->len, ==, 6);
        for (guint i = 0; i < ranked->len; i++) {
            struct function_time time = g_array_index(ranked, struct function_time, i);
            struct function_time expected = count_by_sample(view, time.function);
            g_assert_cmpint(time.self_ns, ==, expected.self_ns);
            g_assert_cmpint(time.total_ns, ==, expected.total_ns);
            g_assert_cmpint(time.off_cpu_ns, ==, expected.off_cpu_ns);
        }
    }
}

static int64_t sum_neighbours(const GArray *neighbours)
{
    int64_t sum_ns = 0;
    for (guint i = 0; i < neighbours->len; i++) {
        const struct neighbour *neighbour = &g_array_index(neighbours, struct neighbour, i);
        int64_t sites_ns = 0;
        for (guint j = 0; j < neighbour->sites->len; j++)
            sites_ns += g_array_index(neighbour->sites, struct call_site, j).total_ns;
        g_assert_cmpint(sites_ns, ==, neighbour->total_ns);
        sum_ns += sites_ns;
    }
    return sum_ns;
}

static void assert_functions_add_up(const struct view *view)
{
    g_autoptr(GArray) ranked = functions_rank(view);
    for (guint i = 0; i < ranked->len; i++) {
        struct function_time time = g_array_index(ranked, struct function_time, i);
        struct function_time expected = count_by_sample(view, time.function);
        g_assert_cmpint(time.self_ns, ==, expected.self_ns);
        g_assert_cmpint(time.total_ns, ==, expected.total_ns);
        if (view_function(view, time.function)->kind == FUNCTION_OFF_CPU)
            continue;
        scoped(callers) callers = callers_new(view, time.function);
        g_assert_cmpint(callers->time.total_ns, ==, time.total_ns);
        g_assert_cmpint(callers->time.self_ns, ==, time.self_ns);
        g_assert_cmpint(sum_neighbours(callers->callers), ==, time.total_ns);
        g_assert_cmpint(sum_neighbours(callers->callees), ==, time.total_ns - time.self_ns);
    }
}

static void assert_threads_add_up(const struct view *view)
{
    uint32_t thread_count = dictionary_count(view->profile->dictionary, ENTRY_THREAD);
    g_autofree struct thread_total *expected = g_new0(struct thread_total, thread_count + 1);
    for (struct sample_cursor at = {0}; view_next_sample(view, &at);)
        thread_total_add(&expected[at.sample.thread], at.sample.flags, 1, at.sample.weight_ns);
    g_autofree struct thread_total *totals = view_thread_totals(view);
    size_t bytes = (thread_count + 1) * sizeof *totals;
    g_assert_cmpmem(totals, bytes, expected, bytes);
}

static void test_filtered_views_add_up(void)
{
    static const char *const patterns[] = {"a",         "b;c", "c;c;*", "module:[kernel]",
                                           "[off-cpu]", "*"};
    for (guint32 seed = 0; seed < 120; seed++) {
        scoped(fixture) fixture = random_fixture(seed);
        int64_t whole_ns = view_path(fixture_view(fixture), 0)->total_ns;
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        for (guint32 i = 0; i < seed % 5; i++)
            g_assert_true(patterns_add(
                fixture->filters->patterns, g_rand_int_range(random, 0, PATTERN_HIGHLIGHT + 1),
                patterns[g_rand_int_range(random, 0, G_N_ELEMENTS(patterns))], NULL));
        const struct view *view = fixture_view(fixture);
        g_assert_cmpint(view_path(view, 0)->total_ns + view->summary.hidden_ns +
                            view->summary.unfocused_ns,
                        ==, whole_ns);
        assert_tree_adds_up(view, false, (struct tree_limits){0});
        assert_tree_adds_up(view, true, (struct tree_limits){0});
        assert_functions_add_up(view);
        assert_threads_add_up(view);
    }
}

/* Two threads of one process name share a stack in the view, and can still be told apart. */
static void test_totals_by_thread(void)
{
    scoped(fixture) fixture = fixture_new();
    uint32_t first = fixture_add(fixture, "app;work", 1)->thread;
    struct thread_entry entry = {.process = fixture_process(fixture, "app", 0), .tid = 2};
    uint32_t second = dictionary_add_thread(fixture->profile->dictionary, &entry);
    fixture_add(fixture, "app;work", 2)->thread = second;
    fixture_add(fixture, "app;work", 3)->thread = second;
    fixture_add(fixture, "app;work", 50)->flags = SAMPLE_SUSPENDED;
    fixture_add(fixture, "app;noise", 60);
    g_assert_true(filters_set(fixture->filters, "hide", "noise", 0, NULL));
    const struct view *view = fixture_view(fixture);

    g_assert_cmpuint(view_stack_count(view), ==, 1);
    g_assert_cmpuint(view_stack(view, 1)->samples, ==, 3);
    g_assert_cmpfloat(view_stack(view, 1)->squared_weights, ==, (1 + 4 + 9) * 1e12);
    g_autoptr(GArray) parts = view_thread_stacks(view);
    struct thread_stack expected[] = {{first, 1, 1, NS_PER_MS}, {second, 1, 2, 5 * NS_PER_MS}};
    g_assert_cmpmem(parts->data, parts->len * sizeof *expected, expected, sizeof expected);
}

static void test_views_without_a_time_axis_need_no_samples(void)
{
    scoped(fixture) fixture = fixture_new();
    fixture_add(fixture, "app;main;work", 1);
    fixture_add(fixture, "app;main;work", 2);
    fixture_add(fixture, "app;main", 4)->flags = SAMPLE_OFF_CPU;
    const struct view *view = fixture_view(fixture);
    view_drop_samples(fixture->view);
    profile_drop_samples(fixture->profile);

    g_autofree char *folded = fixture_folded(view);
    g_assert_cmpstr(folded, ==, "app;main;[off-cpu] 4000\napp;main;work 3000");
    scoped(callers) callers = callers_new(view, function_lookup(view, "work", NULL));
    g_assert_cmpint(sum_neighbours(callers->callers), ==, 3 * NS_PER_MS);
    scoped(process_tree) processes = process_tree_new(view);
    g_assert_cmpuint(processes->listed->len, ==, 1);
    const struct process *process = processes->listed->pdata[0];
    g_assert_cmpint(process->cpu_ns, ==, 3 * NS_PER_MS);
    g_assert_cmpint(process->off_cpu_ns, ==, 4 * NS_PER_MS);
}

static void test_saved_file_reads_the_same(void)
{
    scoped(fixture) original = random_fixture(1);
    g_ptr_array_add(original->filters->selection->processes, g_strdup("one"));
    fixture_add(original, "one;main", 1)->stolen_us = 70;
    FILE *file = tmpfile();
    export_profd(file, fixture_view(original), NULL);
    rewind(file);

    scoped(fixture) copy = fixture_new();
    profile_free(copy->profile);
    copy->profile = profile_new();
    scoped(file_reader) reader = file_reader_new(fileno(file));
    for (const Profd__Record *record; (record = file_reader_next(reader, NULL));)
        g_assert_true(profile_add_record(copy->profile, record, NULL));
    fclose(file);

    g_autofree char *expected = fixture_folded(original->view);
    assert_folded(copy, expected);
    g_assert_true(copy->profile->ended);
    g_assert_cmpint(copy->view->summary.stolen_ns, ==, 70 * NS_PER_US);
    g_assert_cmpint(copy->profile->until_ns, ==, original->profile->until_ns);
    g_assert_cmpint(copy->view->summary.suspended_ns, ==, original->view->summary.suspended_ns);
    g_assert_cmpuint(dictionary_count(copy->profile->dictionary, ENTRY_PROCESS), ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/view/stack-shapes", test_stack_shapes);
    g_test_add_func("/view/folded-merges-twins", test_folded_merges_twins);
    g_test_add_func("/view/unnamed-code", test_unnamed_code);
    g_test_add_func("/view/filters", test_filters);
    g_test_add_func("/view/totals-add-up", test_totals_add_up);
    g_test_add_func("/view/recursion-counts-once", test_recursion_counts_once);
    g_test_add_func("/view/filtered-views-add-up", test_filtered_views_add_up);
    g_test_add_func("/view/totals-by-thread", test_totals_by_thread);
    g_test_add_func("/view/views-without-a-time-axis-need-no-samples",
                    test_views_without_a_time_axis_need_no_samples);
    g_test_add_func("/view/saved-file-reads-the-same", test_saved_file_reads_the_same);
    return g_test_run();
}
