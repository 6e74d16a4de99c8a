/* Tests what views make of thinned history: heavy samples, pools and merged regions. It also tests
 * the merging of samples in full detail, which must change no answer. */
#include <math.h>

#include "client/analysis/diff-causes.h"
#include "client/analysis/diff-totals.h"
#include "client/analysis/process-tree.h"
#include "client/analysis/regions.h"
#include "client/model/event-search.h"
#include "client/present/thinning-description.h"
#include "client/present/view-description.h"
#include "tests/unit/client/profile-fixture.h"

/* Adds `kept` samples, each of which stands for `count` of 1 ms. */
static void add_thinned(struct fixture *fixture, const char *stack, int kept, uint32_t count)
{
    for (int i = 0; i < kept; i++)
        fixture_add(fixture, stack, count)->count = count > 1 ? count : 0;
}

static void add_note(struct fixture *fixture, enum thinned_cause cause, uint64_t value)
{
    struct event *note = fixture_add_event(fixture, EVENT_THINNED, "", 0);
    note->duration_ns = 10 * NS_PER_S;
    note->cause = cause;
    note->value = value;
}

static struct fixture *thinned_new(void)
{
    struct fixture *fixture = fixture_new();
    add_note(fixture, THINNED_LEVEL, 5 * NS_PER_S);
    return fixture;
}

static void set(struct fixture *fixture, const char *key, const char *value)
{
    g_assert_true(filters_set(fixture->filters, key, value, 0, NULL));
}

static void assert_notes_have(const struct view *view, const char *expected)
{
    g_auto(GStrv) notes = view_description_notes(view);
    g_autofree char *text = g_strjoinv("\n", notes);
    if (!strstr(text, expected))
        g_error("'%s' is not in:\n%s", expected, text);
}

static void test_full_detail_is_not_thinned(void)
{
    scoped(fixture) fixture = fixture_new();
    add_thinned(fixture, "app;main", 10, 1);
    struct sample *sum = fixture_add(fixture, "app;main", 50);
    sum->flags = SAMPLE_OFF_CPU | SAMPLE_SUMMED;
    sum->count = 99;
    const struct view *view = fixture_view(fixture);
    g_assert_cmpfloat(thinning_factor(&view->summary.thinning), ==, 1);
    g_auto(GStrv) lines = thinning_description(view);
    g_assert_null(*lines);
    g_assert_null(thinning_description_short(view, true));
}

static void test_the_header_says_how_exact_shares_are(void)
{
    scoped(fixture) fixture = thinned_new();
    add_thinned(fixture, "app;main", 10000, 100);
    const struct view *view = fixture_view(fixture);
    const struct thinning *thinning = &view->summary.thinning;
    g_assert_cmpuint(view->summary.samples, ==, 10000);
    g_assert_cmpfloat(thinning_factor(thinning), ==, 100);
    g_assert_cmpfloat_with_epsilon(thinning_error_points(thinning, view->summary.cpu_ns),
                                   sqrt(0.99), 1e-6);
    g_assert_cmpfloat(thinning->total_variance, ==, 0);
    assert_notes_have(view,
                      "stands for 100 on average; shares are within 1.00 points (see --exact)\n"
                      "totals by program are exact");
}

static void test_a_quiet_program_keeps_its_samples(void)
{
    scoped(fixture) fixture = thinned_new();
    add_thinned(fixture, "busy;main", 100, 100);
    add_thinned(fixture, "quiet;main", 100, 1);
    set(fixture, "process", "quiet");
    const struct view *view = fixture_view(fixture);
    g_assert_cmpfloat(thinning_factor(&view->summary.thinning), ==, 1);
    assert_notes_have(view, "kept every one of these samples");
}

static void test_totals_are_exact_only_for_whole_processes_and_cells(void)
{
    scoped(fixture) fixture = thinned_new();
    fixture_add(fixture, "app;early", 100)->count = 100;
    for (int second = 2; second < 10; second += 5) {
        struct sample *sample = fixture_add(fixture, "app;late", 100);
        sample->count = 100;
        sample->time_ns += second * NS_PER_S;
    }
    set(fixture, "since", "+1s");
    const struct thinning *thinning = &fixture_view(fixture)->summary.thinning;
    g_assert_cmpfloat(thinning->total_variance, ==, thinning->variance / 2);
    assert_notes_have(fixture->view, "exact except within 5 s of the range's ends");

    set(fixture, "until", "+4s");
    assert_notes_have(fixture_view(fixture), "totals are estimates: only whole periods of 5 s");

    set(fixture, "until", "+10s");
    set(fixture, "focus", "late");
    thinning = &fixture_view(fixture)->summary.thinning;
    g_assert_cmpfloat(thinning->total_variance, ==, thinning->variance);
    assert_notes_have(fixture->view, "totals are estimates");
}

static void test_shares_of_samples_are_those_of_full_detail(void)
{
    scoped(fixture) fixture = thinned_new();
    add_thinned(fixture, "busy;main", 1, 99);
    fixture_add(fixture, "quiet;main", 1)->flags = SAMPLE_INCOMPLETE;
    assert_notes_have(fixture_view(fixture), "1 sample (1.0%) did not reach a root");
}

static void test_what_was_left_out_is_told(void)
{
    scoped(fixture) fixture = thinned_new();
    add_note(fixture, THINNED_MARKS, 1200);
    add_note(fixture, THINNED_SELECTION, 0);
    g_autofree char *why = view_description_why_empty(fixture_view(fixture));
    g_assert_nonnull(strstr(why, "choose by name with --process"));
    add_thinned(fixture, "app;main", 1, 1);
    assert_notes_have(fixture_view(fixture), "choose by name with --process");
    assert_notes_have(fixture->view, "1,200 marks left out");
    g_auto(GStrv) notes = view_description_notes_without_marks(fixture->view);
    for (char **note = notes; *note; note++)
        g_assert_null(strstr(*note, "marks"));
}

static void test_a_missing_mark_may_have_been_left_out(void)
{
    scoped(fixture) fixture = thinned_new();
    fixture_add_event(fixture, EVENT_MARK, "kept", 1);
    set(fixture, "since", "mark:gone");
    for (int has_note = 0; has_note < 2; has_note++) {
        g_autoptr(GError) error = NULL;
        int64_t time_ns;
        g_assert_false(event_search(fixture->filters->since, fixture->profile,
                                    fixture->filters->selection, INT64_MAX, &time_ns, &error));
        g_assert_nonnull(strstr(error->message, "nothing matches mark:gone"));
        g_assert_cmpint(strstr(error->message, "left out some marks") != NULL, ==, has_note);
        add_note(fixture, THINNED_MARKS, 3);
    }
}

/* Adds a pool with `cpu_ms` of samples, of which `count` processes started in the range. */
static void add_pool(struct fixture *fixture, const char *name, uint32_t parent, uint64_t count,
                     int cpu_ms)
{
    struct dictionary *dictionary = fixture->profile->dictionary;
    struct process_entry entry = {.name = dictionary_add_string(dictionary, name),
                                  .parent = parent,
                                  .pool = POOL_OF_PROCESSES};
    struct thread_entry thread = {.process = dictionary_add_process(dictionary, &entry)};
    fixture_add(fixture, "shell;main", cpu_ms)->thread = dictionary_add_thread(dictionary, &thread);
    struct event *start = fixture_add_event(fixture, EVENT_START, "", 1);
    start->process = thread.process;
    start->value = count;
}

static void test_pools_stay_apart(void)
{
    scoped(fixture) fixture = thinned_new();
    struct dictionary *dictionary = fixture->profile->dictionary;
    uint32_t shell = fixture_process(fixture, "shell", 0);
    struct process_entry changed = *dictionary_process(dictionary, shell);
    changed.since_ns = FIXTURE_START_NS;
    add_pool(fixture, "ls", shell, 1000, 30);
    add_pool(fixture, "ls", dictionary_add_process(dictionary, &changed), 800, 20);
    add_pool(fixture, "cat", shell, 7, 10);
    add_pool(fixture, "ls", fixture_process(fixture, "make", 0), 5, 1);
    /* A pool that only owns left-out marks gets no row. */
    struct process_entry marker = {.name = dictionary_add_string(dictionary, "profctl"),
                                   .pool = POOL_OF_PROCESSES};
    struct event *note = fixture_add_event(fixture, EVENT_THINNED, "", 0);
    note->cause = THINNED_MARKS;
    note->value = 5;
    note->process = dictionary_add_process(dictionary, &marker);

    scoped(process_tree) tree = process_tree_new(fixture_view(fixture));
    g_autoptr(GString) rows = g_string_new(NULL);
    for (guint i = 0; i < tree->listed->len; i++) {
        const struct process *process = tree->listed->pdata[i];
        g_string_append_printf(rows, "%u %s %d %d\n", process->depth, process->name,
                               (int)process->count, (int)(process->cpu_ns / NS_PER_MS));
    }
    g_assert_cmpstr(rows->str, ==, "0 shell 1 0\n1 ls 1800 50\n1 cat 7 10\n0 make 1 0\n1 ls 5 1\n");

    const char *const groupings[] = {"pid", "tid", "thread"};
    for (size_t i = 0; i < G_N_ELEMENTS(groupings); i++) {
        set(fixture, "by", groupings[i]);
        g_autofree char *folded = fixture_folded(fixture_view(fixture));
        g_assert_cmpstr(folded, ==, "cat [pooled];main 10000\nls [pooled];main 51000");
    }
}

static void add_regions(struct fixture *fixture, uint32_t thread, int64_t length_ms,
                        uint64_t merged)
{
    struct event *region =
        fixture_add_event(fixture, EVENT_REGION, "frame", length_ms < 50 ? 0 : 100);
    region->thread = thread;
    region->duration_ns = length_ms * NS_PER_MS;
    region->value = merged;
}

static void test_merged_regions_count_but_have_no_times(void)
{
    scoped(fixture) fixture = thinned_new();
    uint32_t thread = fixture_add(fixture, "app;main", 1)->thread;
    add_regions(fixture, thread, 10, 980);
    add_regions(fixture, thread, 30, 19);
    add_regions(fixture, thread, 90, 0);
    set(fixture, "region", "frame");
    set(fixture, "slower-than", "20ms");
    const struct view *view = fixture_view(fixture);
    g_assert_cmpuint(view->summary.samples, ==, 0);
    g_autofree char *why = view_description_why_empty(view);
    g_assert_nonnull(strstr(why, "merged 19 matching regions"));

    scoped(regions) regions = regions_new(view);
    const struct region_group *group = &g_array_index(regions->groups, struct region_group, 0);
    g_assert_cmpuint(group->count, ==, 1000);
    g_assert_cmpuint(group->slow_count, ==, 20);
    g_assert_cmpint(group->total_ns, ==, (9800 + 570 + 90) * NS_PER_MS);
    g_assert_cmpint(group->median_ns, ==, 10 * NS_PER_MS);
    g_assert_cmpint(group->p99_ns, ==, 30 * NS_PER_MS);
    g_assert_cmpuint(regions->slow->len, ==, 1);
}

static bool is_noise(const struct diff *diff, const char *name)
{
    for (uint32_t id = 1; id <= diff_function_count(diff); id++)
        if (g_str_equal(diff_function(diff, id)->function.name, name))
            return significance_row_is_noise(&diff->sampling, &diff_function(diff, id)->self);
    g_assert_not_reached();
}

static void test_a_diff_counts_thinning_in_rows_but_not_in_totals(void)
{
    scoped(fixture) old = thinned_new();
    scoped(fixture) new = thinned_new();
    add_thinned(old, "app;parse", 50, 1000);
    add_thinned(new, "app;parse", 55, 1000);
    scoped(diff) diff = diff_new(fixture_view(old), fixture_view(new), PER_UNSTATED);
    g_assert_true(is_noise(diff, "parse"));
    g_assert_false(significance_total_is_noise(&diff->sampling));
    g_assert_cmpint(significance_gate(&diff->sampling, 5), ==, GATE_FAILED);
    scoped(view_labels) before = view_labels_new(old->view, LABELS_WITH_STACKS);
    scoped(view_labels) after = view_labels_new(new->view, LABELS_WITH_STACKS);
    struct diff_causes causes =
        diff_causes_find(diff, (struct view_labels *const[]){before, after});
    g_assert_cmpuint(causes.count, ==, 1);
    g_assert_cmpint(causes.causes[0].kind, ==, CAUSE_GREW);

    g_autofree struct change *totals = diff_totals_new(diff);
    uint32_t root = diff_node(diff, 0)->first_child;
    g_assert_false(significance_row_is_noise(&diff->sampling, &totals[0]));
    g_assert_false(significance_row_is_noise(&diff->sampling, &totals[root]));
    g_assert_true(
        significance_row_is_noise(&diff->sampling, &totals[diff_node(diff, root)->first_child]));
}

static void test_a_focused_total_has_the_noise_of_thinning(void)
{
    scoped(fixture) old = thinned_new();
    scoped(fixture) new = thinned_new();
    add_thinned(old, "app;parse", 100, 1000);
    add_thinned(new, "app;parse", 110, 1000);
    set(old, "focus", "parse");
    set(new, "focus", "parse");
    scoped(diff) diff = diff_new(fixture_view(old), fixture_view(new), PER_UNSTATED);
    g_assert_cmpint(significance_gate(&diff->sampling, 5), ==, GATE_PASSED_WITHIN_NOISE);
}

static void test_a_diff_of_thinned_history_and_full_detail(void)
{
    scoped(fixture) old = thinned_new();
    scoped(fixture) new = fixture_new();
    add_thinned(old, "app;parse", 20, 1000);
    add_thinned(new, "app;parse", 19500, 1);
    add_thinned(new, "app;rare", 500, 1);
    add_thinned(old, "quiet;tick", 300, 1);
    add_thinned(new, "quiet;tick", 600, 1);
    scoped(diff) diff = diff_new(fixture_view(old), fixture_view(new), PER_UNSTATED);
    g_assert_true(is_noise(diff, "rare"));
    g_assert_false(is_noise(diff, "tick"));
}

static void add_varied(struct fixture *fixture)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 5000; i++) {
        g_autofree char *stack = g_strdup_printf("app;f%d", g_rand_int_range(random, 0, 5));
        struct sample *sample = fixture_add(fixture, stack, g_rand_int_range(random, 1, 9));
        sample->time_ns += i * 2 * NS_PER_MS;
        sample->flags = i % 7 ? 0 : SAMPLE_INCOMPLETE;
        sample->stolen_us = i % 1000 ? 3 : UINT32_MAX - 10;
        if (fixture->profile->merger && (i % 300 == 0 || i == 4999))
            sample_merger_merge(fixture->profile->merger, fixture->profile->batch->samples,
                                fixture->profile->dictionary);
    }
}

static void test_merging_changes_no_answer(void)
{
    scoped(fixture) plain = fixture_new();
    scoped(fixture) merged = fixture_new();
    struct range range = {FIXTURE_START_NS, FIXTURE_START_NS + 9990 * NS_PER_MS};
    merged->profile->merger = sample_merger_new((struct merging){.range = range});
    add_varied(plain);
    add_varied(merged);
    set(plain, "until", "+9990ms");
    set(merged, "until", "+9990ms");
    g_assert_cmpuint(merged->profile->batch->samples->len, <, 30);

    const struct view *expected = fixture_view(plain);
    const struct view *view = fixture_view(merged);
    g_assert_cmpuint(view->summary.samples, ==, 4995);
    g_assert_cmpuint(view->summary.incomplete, ==, expected->summary.incomplete);
    g_assert_cmpint(view->summary.stolen_ns, ==, expected->summary.stolen_ns);
    g_auto(GStrv) lines = thinning_description(view);
    g_assert_null(*lines);
    g_assert_cmpuint(view_stack_count(view), ==, view_stack_count(expected));
    for (uint32_t id = 1; id <= view_stack_count(view); id++) {
        g_assert_cmpint(view_stack(view, id)->weight_ns, ==, view_stack(expected, id)->weight_ns);
        g_assert_cmpfloat_with_epsilon(view_stack(view, id)->squared_weights /
                                           view_stack(expected, id)->squared_weights,
                                       1, 1e-9);
    }
}

static void test_merging_keeps_slices_of_time_apart(void)
{
    scoped(fixture) plain = fixture_new();
    scoped(fixture) merged = fixture_new();
    merged->profile->merger =
        sample_merger_new((struct merging){{0, FIXTURE_START_NS + 10 * NS_PER_S}, .slices = 10});
    add_varied(plain);
    add_varied(merged);
    g_assert_cmpuint(merged->profile->batch->samples->len, <, 120);
    set(plain, "since", "+3s");
    set(merged, "since", "+3s");
    g_assert_cmpint(fixture_view(merged)->summary.cpu_ns, ==, fixture_view(plain)->summary.cpu_ns);
}

static void test_merging_may_ignore_ids_but_not_owners(void)
{
    scoped(fixture) fixture = fixture_new();
    struct profile *profile = fixture->profile;
    profile->merger = sample_merger_new((struct merging){{0, INT64_MAX}, .ignores_ids = true});
    for (uint32_t pid = 1; pid <= 100; pid++) {
        struct process_entry process = {.pid = pid, .start_ns = pid, .uid = pid <= 30 ? 7 : 8};
        struct thread_entry thread = {dictionary_add_process(profile->dictionary, &process),
                                      .tid = pid};
        fixture_add(fixture, "app;main", 1)->thread =
            dictionary_add_thread(profile->dictionary, &thread);
        sample_merger_merge(profile->merger, profile->batch->samples, profile->dictionary);
    }
    g_assert_cmpuint(profile->batch->samples->len, ==, 2);
    set(fixture, "uid", "7");
    g_assert_cmpuint(fixture_view(fixture)->summary.samples, ==, 30);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/thinned-views/full-detail-is-not-thinned", test_full_detail_is_not_thinned);
    g_test_add_func("/thinned-views/the-header-says-how-exact-shares-are",
                    test_the_header_says_how_exact_shares_are);
    g_test_add_func("/thinned-views/a-quiet-program-keeps-its-samples",
                    test_a_quiet_program_keeps_its_samples);
    g_test_add_func("/thinned-views/totals-are-exact-only-for-whole-processes-and-cells",
                    test_totals_are_exact_only_for_whole_processes_and_cells);
    g_test_add_func("/thinned-views/shares-of-samples-are-those-of-full-detail",
                    test_shares_of_samples_are_those_of_full_detail);
    g_test_add_func("/thinned-views/what-was-left-out-is-told", test_what_was_left_out_is_told);
    g_test_add_func("/thinned-views/a-missing-mark-may-have-been-left-out",
                    test_a_missing_mark_may_have_been_left_out);
    g_test_add_func("/thinned-views/pools-stay-apart", test_pools_stay_apart);
    g_test_add_func("/thinned-views/merged-regions-count-but-have-no-times",
                    test_merged_regions_count_but_have_no_times);
    g_test_add_func("/thinned-views/a-diff-counts-thinning-in-rows-but-not-in-totals",
                    test_a_diff_counts_thinning_in_rows_but_not_in_totals);
    g_test_add_func("/thinned-views/a-focused-total-has-the-noise-of-thinning",
                    test_a_focused_total_has_the_noise_of_thinning);
    g_test_add_func("/thinned-views/a-diff-of-thinned-history-and-full-detail",
                    test_a_diff_of_thinned_history_and_full_detail);
    g_test_add_func("/thinned-views/merging-changes-no-answer", test_merging_changes_no_answer);
    g_test_add_func("/thinned-views/merging-keeps-slices-of-time-apart",
                    test_merging_keeps_slices_of_time_apart);
    g_test_add_func("/thinned-views/merging-may-ignore-ids-but-not-owners",
                    test_merging_may_ignore_ids_but_not_owners);
    return g_test_run();
}
