/* --by, the rows of `functions`, and the size of the default tree. */
#include <math.h>

#include "client/analysis/ranking.h"
#include "client/analysis/timeline.h"
#include "client/output/text/tree-text.h"
#include "tests/unit/client/profile-fixture.h"

struct owner {
    uint32_t pid;
    uint32_t tid;
    uint32_t uid;
    int64_t start_ms;
    int64_t since_ms;
    const char *name;
    const char *label;
    const char *thread;
    const char *cgroup;
    const char *container;
    const char *host_name;
};

static void add_samples(struct fixture *fixture, struct owner owner, const char *frames, int count)
{
    struct dictionary *dictionary = fixture->profile->dictionary;
    struct process_entry process = {
        .pid = owner.pid,
        .uid = owner.uid,
        .start_ns = FIXTURE_START_NS + owner.start_ms * NS_PER_MS,
        .since_ns = FIXTURE_START_NS + MAX(owner.since_ms, owner.start_ms) * NS_PER_MS,
        .name = dictionary_add_string(dictionary, owner.name),
        .label = dictionary_add_string(dictionary, owner.label),
        .cgroup = dictionary_add_string(dictionary, owner.cgroup ?: "/"),
        .container = dictionary_add_string(dictionary, owner.container),
        .host_name = dictionary_add_string(dictionary, owner.host_name),
    };
    struct thread_entry thread = {
        .process = dictionary_add_process(dictionary, &process),
        .tid = owner.tid ?: owner.pid,
        .name = dictionary_add_string(dictionary, owner.thread ?: owner.name),
    };
    uint32_t id = dictionary_add_thread(dictionary, &thread);
    g_autofree char *stack = g_strconcat("unused;", frames, NULL);
    for (int i = 0; i < count; i++)
        fixture_add(fixture, stack, 1)->thread = id;
}

#define ADD(fixture, frames, count, ...) \
    add_samples(fixture, (struct owner){__VA_ARGS__}, frames, count)

static struct fixture *server_fixture(void)
{
    struct fixture *fixture = fixture_new();
    fixture->profile->from_file = true;
    struct owner billing = {.pid = 10,
                            .uid = 70001,
                            .name = "python3",
                            .label = "python3 billing.py",
                            .cgroup = "/system.slice/shop.service/workers"};
    add_samples(fixture, billing, "main", 40);
    billing.tid = 11;
    billing.thread = "pool";
    add_samples(fixture, billing, "main;read@[kernel]", 10);
    ADD(fixture, "main", 20, .pid = 20, .name = "python3", .label = "python3 mail.py",
        .thread = "pool", .cgroup = "/docker/abc", .container = "abc", .host_name = "web");
    ADD(fixture, "main", 7, .pid = 30, .name = "sh");
    return fixture;
}

static void expect_folded(struct fixture *fixture, const char *by, const char *expected)
{
    g_assert_true(filters_set(fixture->filters, "by", by, 0, NULL));
    g_autofree char *folded = fixture_folded(fixture_view(fixture));
    g_assert_cmpstr(g_strdelimit(folded, "\n", '|'), ==, expected);
}

static void test_each_grouping(void)
{
    scoped(fixture) fixture = server_fixture();
    expect_folded(fixture, "process",
                  "python3;main 60000|python3;main;read_[k] 10000|sh;main 7000");
    expect_folded(fixture, "label",
                  "python3 billing.py;main 40000|python3 billing.py;main;read_[k] 10000|"
                  "python3 mail.py;main 20000|sh;main 7000");
    expect_folded(fixture, "pid",
                  "python3 billing.py 10;main 40000|python3 billing.py 10;main;read_[k] 10000|"
                  "python3 mail.py 20;main 20000|sh 30;main 7000");
    expect_folded(fixture, "thread",
                  "pool;main 20000|pool;main;read_[k] 10000|python3;main 40000|sh;main 7000");
    expect_folded(
        fixture, "tid",
        "pool 11;main;read_[k] 10000|pool 20;main 20000|python3 10;main 40000|sh 30;main 7000");
    expect_folded(fixture, "unit",
                  "/docker/abc;main 20000|[no unit];main 7000|shop.service;main 40000|"
                  "shop.service;main;read_[k] 10000");
    expect_folded(fixture, "container",
                  "[host];main 47000|[host];main;read_[k] 10000|web;main 20000");
    expect_folded(fixture, "user", "70001;main 40000|70001;main;read_[k] 10000|root;main 27000");
    expect_folded(fixture, "none", "main 67000|main;read_[k] 10000");
}

static void test_a_thread_has_the_name_of_its_latest_sample(void)
{
    scoped(fixture) fixture = fixture_new();
    ADD(fixture, "main", 2, .pid = 5, .tid = 6, .name = "app", .thread = "loader");
    ADD(fixture, "main", 1, .pid = 5, .tid = 6, .name = "app");
    g_array_index(fixture->profile->batch->samples, struct sample, 1).time_ns += NS_PER_MS * 5;
    expect_folded(fixture, "tid", "loader 6;main 3000");
}

static void test_another_machines_users_are_numbers(void)
{
    scoped(fixture) fixture = fixture_new();
    ADD(fixture, "main", 1, .pid = 5, .uid = 65534, .name = "app");
    fixture->profile->from_file = true;
    fixture->profile->host = g_strconcat("not-", g_get_host_name(), NULL);
    expect_folded(fixture, "user", "65534;main 1000");
    g_free(fixture->profile->host);
    fixture->profile->host = g_strdup(g_get_host_name());
    expect_folded(fixture, "user", "nobody;main 1000");
}

static void test_pid_follows_one_process(void)
{
    scoped(fixture) fixture = fixture_new();
    ADD(fixture, "main", 1, .pid = 5, .name = "sh");
    /* After its exec, and as a later run of the daemon read it from /proc. */
    ADD(fixture, "main", 2, .pid = 5, .since_ms = 100, .name = "cc1", .label = "cc1 a.c");
    ADD(fixture, "main", 4, .pid = 5, .start_ms = 7, .since_ms = 200, .name = "cc1",
        .label = "cc1 a.c");
    ADD(fixture, "main", 8, .pid = 5, .start_ms = 5000, .name = "cc1", .label = "cc1 a.c");
    expect_folded(fixture, "pid", "cc1 a.c 5 #2;main 8000|cc1 a.c 5;main 7000");
}

static void test_tracks_are_the_roots(void)
{
    scoped(fixture) fixture = server_fixture();
    for (enum grouping by = GROUP_BY_LABEL; by < GROUPING_COUNT; by++) {
        fixture->filters->by = by;
        const struct view *view = fixture_view(fixture);
        scoped(timeline) timeline = timeline_new(view, TRACK_GROUP, 10);
        scoped(tree) tree = tree_new(view, false);
        g_autoptr(GArray) roots = tree_children(tree, NULL);
        g_assert_cmpuint(timeline->tracks->len, ==, roots->len);
        for (guint i = 0; i < roots->len; i++) {
            const struct tree_node *root = &g_array_index(roots, struct tree_node, i);
            const struct track *track = timeline->tracks->pdata[i];
            g_assert_cmpstr(track->name, ==, view_function(view, root->function)->name);
            g_assert_cmpint(track->cpu_ns, ==, root->total_ns);
        }
    }
}

static char *draw_tree(struct fixture *fixture, bool inverted, int depth)
{
    char *text = NULL;
    size_t size;
    struct terminal terminal = {.file = open_memstream(&text, &size), .columns = 79};
    tree_text_print(&terminal, fixture_view(fixture), inverted,
                    (struct tree_limits){.depth = depth, .min_percent = -1});
    fclose(terminal.file);
    return text;
}

static void test_table_of_who_ran(void)
{
    scoped(fixture) fixture = server_fixture();
    fixture->filters->by = GROUP_BY_CONTAINER;
    g_autofree char *text = draw_tree(fixture, false, 1);
    g_assert_cmpstr(text, ==,
                    "total ms       %  kernel  container\n"
                    "    57.0   74.0%   17.5%  [host]\n"
                    "                             87.7% python3 billing.py\n"
                    "                             12.3% sh\n"
                    "    20.0   26.0%          web\n"
                    "                            100.0% python3 mail.py\n");
}

static void test_root_shows_its_only_label(void)
{
    scoped(fixture) fixture = server_fixture();
    g_assert_true(filters_set(fixture->filters, "process", "mail.py", 0, NULL));
    g_autofree char *text = draw_tree(fixture, false, 0);
    g_assert_cmpstr(text, ==,
                    "total ms       %   self ms  function         module\n"
                    "    20.0  100.0%            python3 mail.py\n"
                    "    20.0  100.0%      20.0  ` main           app\n");
}

static void test_tree_without_roots(void)
{
    scoped(fixture) fixture = server_fixture();
    fixture->filters->by = GROUP_BY_NONE;
    g_autofree char *text = draw_tree(fixture, true, 0);
    g_assert_cmpstr(text, ==,
                    "total ms       %  function, then callers  module\n"
                    "    67.0   87.0%  main                    app\n"
                    "    10.0   13.0%  read                    [kernel]\n"
                    "                  < main                  app\n");
}

static void test_no_branch_rests_on_few_samples(void)
{
    scoped(fixture) fixture = fixture_new();
    ADD(fixture, "main;often", 5, .pid = 1, .name = "app");
    ADD(fixture, "main;seldom", 4, .pid = 1, .name = "app");
    fixture_add(fixture, "app;main;heavy_sample", 100);
    fixture_add(fixture, "app;main;one_wait", 50)->flags = SAMPLE_OFF_CPU;
    for (int inverted = 0; inverted <= 1; inverted++) {
        g_autofree char *text = draw_tree(fixture, inverted, 0);
        g_assert_nonnull(strstr(text, "often"));
        g_assert_nonnull(strstr(text, "one_wait"));
        g_assert_null(strstr(text, "seldom"));
        g_assert_null(strstr(text, "heavy_sample"));
        g_assert_nonnull(strstr(text, "104.0 ms"));
    }
}

static void add_random_stacks(struct fixture *fixture, GRand *random)
{
    int processes = g_rand_int_range(random, 1, 30);
    for (int i = 0; i < 300; i++) {
        g_autoptr(GString) frames = g_string_new("main");
        int depth = g_rand_int_range(random, 1, 25);
        for (int level = 0; level < depth; level++)
            g_string_append_printf(frames, ";call_%d_%d%s", level,
                                   (int)pow(g_rand_double(random) + 0.15, 8),
                                   level > 12 ? "@[kernel]" : "");
        uint32_t pid = 1 + (uint32_t)(pow(g_rand_double(random), 3) * processes);
        g_autofree char *name = g_strdup_printf("app%u", pid);
        ADD(fixture, frames->str, g_rand_int_range(random, 1, 12), .pid = pid, .name = name);
    }
}

static void test_default_tree_fits_two_screens(void)
{
    for (guint32 seed = 0; seed < 10; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        scoped(fixture) fixture = fixture_new();
        add_random_stacks(fixture, random);
        g_autofree char *text = draw_tree(fixture, seed % 2, 0);
        g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
        g_assert_cmpuint(g_strv_length(lines), <=, 77);
        g_assert_cmpuint(g_strv_length(lines), >=, 25);
    }
}

static GArray *walk_rows(struct tree *tree, double min_percent, struct tree_row *top)
{
    scoped(tree_walk) walk = tree_walk_new(tree, (struct tree_limits){.min_percent = min_percent});
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct tree_row));
    for (struct tree_row row; tree_walk_next(walk, &row);)
        g_array_append_val(rows, row);
    *top = *tree_walk_top(walk);
    return rows;
}

static void expect_same_row(const struct tree_row *left, const struct tree_row *right)
{
    g_assert_cmpuint(left->function, ==, right->function);
    g_assert_cmpuint(left->depth, ==, right->depth);
    g_assert_cmpuint(left->children, ==, right->children);
    g_assert_cmpuint(left->pruned_children, ==, right->pruned_children);
    g_assert_cmpint(left->pruned_ns, ==, right->pruned_ns);
    g_assert_cmpint(left->last, ==, right->last);
}

static void test_pruning_rows_equals_a_new_walk(void)
{
    for (guint32 seed = 0; seed < 10; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        scoped(fixture) fixture = fixture_new();
        add_random_stacks(fixture, random);
        scoped(tree) tree = tree_new(fixture_view(fixture), seed % 2);
        struct tree_row top;
        g_autoptr(GArray) rows = walk_rows(tree, 0.1, &top);
        for (int percent = 1; percent < 20; percent *= 2) {
            struct tree_row expected_top;
            g_autoptr(GArray) expected = walk_rows(tree, percent, &expected_top);
            tree_rows_prune(rows, &top, (double)top.total_ns * percent / 100, 0);
            expect_same_row(&top, &expected_top);
            g_assert_cmpuint(rows->len, ==, expected->len);
            for (guint i = 0; i < rows->len; i++)
                expect_same_row(&g_array_index(rows, struct tree_row, i),
                                &g_array_index(expected, struct tree_row, i));
        }
    }
}

static void expect_ranking(struct fixture *fixture, const char *key, const char *value,
                           const char *expected)
{
    g_assert_true(filters_set(fixture->filters, key, value, 0, NULL));
    scoped(ranking) ranking = ranking_new(fixture_view(fixture));
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < ranking->rows->len; i++) {
        const struct ranked_row *row = &g_array_index(ranking->rows, struct ranked_row, i);
        g_string_append_printf(text, "%s %d/%d|", row->function->name,
                               (int)(row->time.self_ns / NS_PER_MS),
                               (int)(row->time.total_ns / NS_PER_MS));
    }
    g_assert_cmpstr(text->str, ==, expected);
}

static void test_ranking(void)
{
    scoped(fixture) fixture = fixture_new();
    fixture_add(fixture, "app;main;qsort@libc.so.6;compare", 5);
    fixture_add(fixture, "app;main;qsort@libc.so.6;compare;strcmp@libc.so.6", 20);
    fixture_add(fixture, "app;main;run@script:/srv/lib/../job.py;step@script:/srv/job.py", 2);
    expect_ranking(fixture, "sort", "total",
                   "main 0/27|compare 5/25|qsort 0/25|strcmp 20/20|step 2/2|run 0/2|");
    /* A stack counts once for a module, however often it enters it. */
    expect_ranking(fixture, "by", "file",
                   "[no source file] 5/27|[no source file] 20/25|/srv/job.py 2/2|");
    g_array_set_size(fixture->profile->batch->samples, 2);
    expect_ranking(fixture, "by", "module", "libc.so.6 20/25|app 5/25|");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/grouping/each-grouping", test_each_grouping);
    g_test_add_func("/grouping/a-thread-has-the-name-of-its-latest-sample",
                    test_a_thread_has_the_name_of_its_latest_sample);
    g_test_add_func("/grouping/another-machines-users-are-numbers",
                    test_another_machines_users_are_numbers);
    g_test_add_func("/grouping/pid-follows-one-process", test_pid_follows_one_process);
    g_test_add_func("/grouping/tracks-are-the-roots", test_tracks_are_the_roots);
    g_test_add_func("/grouping/table-of-who-ran", test_table_of_who_ran);
    g_test_add_func("/grouping/root-shows-its-only-label", test_root_shows_its_only_label);
    g_test_add_func("/grouping/tree-without-roots", test_tree_without_roots);
    g_test_add_func("/grouping/no-branch-rests-on-few-samples",
                    test_no_branch_rests_on_few_samples);
    g_test_add_func("/grouping/default-tree-fits-two-screens", test_default_tree_fits_two_screens);
    g_test_add_func("/grouping/pruning-rows-equals-a-new-walk",
                    test_pruning_rows_equals_a_new_walk);
    g_test_add_func("/grouping/ranking", test_ranking);
    return g_test_run();
}
