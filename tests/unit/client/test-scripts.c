/* The functions of scripts: their names, how a diff pairs them, and which source is saved. */
#include <glib/gstdio.h>

#include "client/analysis/diff.h"
#include "client/analysis/function-lookup.h"
#include "client/analysis/functions.h"
#include "client/output/text/shorten.h"
#include "client/source/excerpts.h"
#include "client/source/finder.h"
#include "tests/unit/client/profile-fixture.h"

static void add_all(struct fixture *fixture, const char *const *frames)
{
    for (int64_t weight_ms = 1; *frames; frames++, weight_ms *= 2) {
        g_autofree char *stack = g_strconcat("py;", *frames, NULL);
        fixture_add(fixture, stack, weight_ms);
    }
}

/* Gives the frames 1, 2, 4, … ms. */
#define ADD(fixture, ...) add_all((fixture), (const char *const[]){__VA_ARGS__, NULL})

/* Lists "LABEL=MS", heaviest first, and checks that each label finds its own function. */
static void expect_functions(const struct view *view, const char *expected)
{
    g_autoptr(GArray) ranked = functions_rank(view);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < ranked->len; i++) {
        const struct function_time *time = &g_array_index(ranked, struct function_time, i);
        const struct function *function = view_function(view, time->function);
        g_string_append_printf(text, "%s%s=%d", i ? ", " : "", function_label(function),
                               (int)(time->self_ns / NS_PER_MS));
        g_autofree char *typed = g_strconcat(function->module, ":", function_label(function), NULL);
        g_assert_cmpuint(function_lookup(view, typed, NULL), ==, time->function);
    }
    g_assert_cmpstr(text->str, ==, expected);
}

static void test_namesakes_stay_apart(void)
{
    scoped(fixture) fixture = fixture_new();
    ADD(fixture, "<lambda>@script:/s/shop/views.py,3", "<lambda>@script:/s/shop/views.py,7",
        "<lambda>@script:/s/blog/views.py,3", "<lambda>@script:/blog/views.py,3",
        "__init__@script:<string>,2", "__init__@script:<string>,9", "main@script:run.py,1,1,1,77",
        "main@script:run.py,1,1,1,78");
    expect_functions(fixture_view(fixture),
                     "main (#2)=128, main (#1)=64, __init__ (<string>:9)=32, "
                     "__init__ (<string>:2)=16, <lambda> (/blog/views.py)=8, "
                     "<lambda> (s/blog/views.py)=4, <lambda> (shop/views.py:7)=2, "
                     "<lambda> (shop/views.py:3)=1");
}

static void test_hundreds_of_namesakes_have_their_folder(void)
{
    scoped(fixture) fixture = fixture_new();
    for (int i = 0; i < 500; i++) {
        g_autofree char *stack = g_strdup_printf("py;<module>@script:/s/p%d/__init__.py,1", i);
        fixture_add(fixture, stack, 1);
    }
    const struct view *view = fixture_view(fixture);
    g_assert_cmpuint(view_named_code(view)->len, ==, 500);
    uint32_t id = function_lookup(view, "<module> (p321/__init__.py)", NULL);
    g_assert_cmpstr(view_function(view, id)->long_name, ==, "<module> (p321/__init__.py)");
}

static void test_users_and_containers_share_a_function(void)
{
    scoped(fixture) fixture = fixture_new();
    ADD(fixture, "f@script:/s/tool,3,4,5", "f@script:/s/tool,3,4,6,0,1000",
        "f@script:/s/tool,3,9,5,0x700000002", "g@script:<string>,1,1,1,77",
        "g@script:<string>,1,1,1,78");
    const struct view *view = fixture_view(fixture);
    expect_functions(view, "g=24, f=7");
    const struct function *function = view_function(view, function_lookup(view, "f", NULL));
    g_assert_cmpstr(function_language(function), ==, "python");
    g_assert_cmpstr(function->module, ==, "tool");
}

static void test_a_script_cannot_pass_for_a_library(void)
{
    scoped(fixture) fixture = fixture_new();
    ADD(fixture, "malloc@/lib/libc.so.6", "malloc@script:/lib/libc.so.6,1");
    g_autoptr(GArray) ranked = functions_rank(fixture_view(fixture));
    g_assert_cmpuint(ranked->len, ==, 2);
}

static void test_modules_as_screens_show_them(void)
{
    static const char *const cases[][2] = {
        {"a@script:/lib/db/base.py,1", "db/base.py"},
        {"b@script:/lib/db/base.py,5,1,5,0,1000", "db/base.py"},
        {"c@script:/lib/a/core/base.py,1", "a/core/base.py"},
        {"d@script:/lib/b/core/base.py,1", "b/core/base.py"},
        {"e@script:/core/base.py,1", "/core/base.py"},
        {"f@script:base.py,1", "base.py"},
        {"g@script:/lib/database.py,1", "database.py"},
        {"h@script:/lib/json/__init__.py,1", "json/__init__.py"},
        {"i@/lib/_json.cpython-311-x86_64-linux-gnu.so", "_json.so"},
        {"j@/lib/_rust.abi3.so", "_rust.so"},
        {"k@/lib/_ssl.cpython-311.so", "_ssl.cpython-311.so"},
        {"l@/lib/_ssl.cpython-312.so", "_ssl.cpython-312.so"},
    };
    scoped(fixture) fixture = fixture_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        ADD(fixture, cases[i][0]);
    const struct view *view = fixture_view(fixture);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *typed = g_strdup_printf("%s:%c", cases[i][1], cases[i][0][0]);
        uint32_t id = function_lookup(view, typed, NULL);
        g_assert_cmpuint(id, !=, 0);
        g_assert_cmpstr(function_shown_module(view_function(view, id)), ==, cases[i][1]);
    }
}

static void test_queries(void)
{
    scoped(fixture) fixture = fixture_new();
    ADD(fixture, "Order.price@script:/a.py,3", "outer.<locals>.inner@script:/a.py,9",
        "outer.<locals>.<lambda>@script:/a.py,12", "<module>@script:/a.py,1",
        "outer@script:/a.py,8");
    const struct view *view = fixture_view(fixture);
    static const char *const cases[][2] = {
        {"price", "Order.price"},
        {"a.py:Order.price", "Order.price"},
        {"inner", "outer.<locals>.inner"},
        {"outer.<locals>.inner", "outer.<locals>.inner"},
        {"<module>", "<module>"},
        {"<lambda>", "outer.<locals>.<lambda>"},
        {"outer", "outer"},
        {"….inner", "outer.<locals>.inner"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        uint32_t id = function_lookup(view, cases[i][0], NULL);
        g_assert_cmpuint(id, !=, 0);
        g_assert_cmpstr(view_function(view, id)->name, ==, cases[i][1]);
    }
    g_autoptr(GError) error = NULL;
    function_lookup(view, "module", &error);
    g_assert_nonnull(strstr(error->message, "nearest: '<module>'"));
}

static void test_shortening(void)
{
    struct terminal terminal = {.unicode = true};
    static const char *const cases[][2] = {
        {"Basket.total.<locals>.<genexpr>", "….total.<locals>.<genexpr>"},
        {"with_a_long_name.<locals>.inner", "….<locals>.inner"},
        {"<module> (a_long_name/__init__.py)", "<module> (a_long_n…nit__.py)"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = shorten_function(&terminal, cases[i][0], 28);
        g_assert_cmpstr(text, ==, cases[i][1]);
    }
}

/* Lists "OLD_MS>NEW_MS" for each function, in the order of the old times. */
static void expect_pairs(struct fixture *old, struct fixture *new, const char *expected)
{
    scoped(diff) diff = diff_new(fixture_view(old), fixture_view(new), PER_RUN);
    g_autoptr(GArray) ids = diff_rank_functions(diff, 0);
    g_autoptr(GString) text = g_string_new(NULL);
    for (int64_t old_ms = 0; old_ms < 64; old_ms++)
        for (guint i = 0; i < ids->len; i++) {
            uint32_t id = g_array_index(ids, uint32_t, i);
            const struct estimate *sides = diff_function(diff, id)->self.sides;
            if (sides[SIDE_OLD].time_ns == old_ms * NS_PER_MS &&
                diff_function(diff, id)->function.is_script)
                g_string_append_printf(text, "%d>%d ", (int)old_ms,
                                       (int)(sides[SIDE_NEW].time_ns / NS_PER_MS));
        }
    g_assert_cmpstr(g_strchomp(text->str), ==, expected);
}

static void test_diff_pairs_across_an_edit_and_a_move(void)
{
    scoped(fixture) old = fixture_new();
    scoped(fixture) new = fixture_new();
    ADD(old, "Order.price@script:/v1/bill.py,10", "<lambda>@script:/v1/bill.py,20",
        "<lambda>@script:/v1/bill.py,30", "index@script:/v1/shop/views.py,5",
        "index@script:/v1/blog/views.py,5", "<module>@script:/v1/a/__init__.py,1");
    ADD(new, "index@script:/v2/blog/views.py,8", "index@script:/v2/shop/views.py,6",
        "<lambda>@script:/v2/bill.py,33", "<lambda>@script:/v2/bill.py,23",
        "Order.price@script:/v2/bill.py,13", "<module>@script:/v2/a/__init__.py,1",
        "<module>@script:/v2/b/__init__.py,1");
    expect_pairs(old, new, "0>64 1>16 2>8 4>4 8>2 16>1 32>32");
}

static void test_diff_pairs_main_scripts_and_not_libraries(void)
{
    scoped(fixture) old = fixture_new();
    scoped(fixture) new = fixture_new();
    fixture_add(old, "py;<module>@script:/s/app.py,1;load@script:/lib/json.py,3", 8);
    fixture_add(new, "py;<module>@script:/s/app.py,1;load@script:/lib/pickle.py,3", 4);
    expect_pairs(old, new, "0>4 0>0 8>0");

    scoped(fixture) renamed = fixture_new();
    fixture_add(old, "py;<module>@script:/s/app.py,1", 1);
    fixture_add(renamed, "py;<module>@script:/s/next.py,1;load@script:/lib/json.py,3", 4);
    fixture_add(renamed, "py;<module>@script:/s/next.py,1", 2);
    expect_pairs(old, renamed, "1>2 8>4");
}

#define SCRIPT                  \
    "KEY = 'secret'\n"          \
    "def price(order):\n"       \
    "    rates = {\n"           \
    "        1: 2}\n"           \
    "    return rates[order]\n" \
    "TOKEN = 'secret'\n"        \
    "price(1)\n"                \
    "PASSWORD = 'secret'\n"

static char *write_script(void)
{
    char *path = NULL;
    scoped_fd int fd = g_file_open_tmp("script-XXXXXX.py", &path, NULL);
    g_assert_true(g_file_set_contents(path, SCRIPT, -1, NULL));
    return path;
}

static char *join_excerpts(const GArray *excerpts)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < excerpts->len; i++) {
        size_t size;
        const char *bytes =
            g_bytes_get_data(g_array_index(excerpts, struct source_text, i).text, &size);
        g_string_append_len(text, bytes, (gssize)size);
    }
    return g_string_free(text, FALSE);
}

static void test_top_level_code_saves_its_sampled_lines_only(void)
{
    g_autofree char *path = write_script();
    g_autofree char *stack =
        g_strdup_printf("py;<module>@script:%s,1,0,7;price@script:%s,2,4,5", path, path);
    scoped(fixture) fixture = fixture_new();
    fixture_add(fixture, stack, 1);
    struct excerpt_counts counts;
    g_autoptr(GArray) excerpts = excerpts_collect(fixture_view(fixture), NULL, &counts);
    g_unlink(path);
    g_autofree char *text = join_excerpts(excerpts);
    g_assert_cmpstr(text, ==,
                    "def price(order):\n    rates = {\n        1: 2}\n    return rates[order]\n"
                    "price(1)\n");
}

/* Returns why the function's source is not read, or NULL. */
static char *problem_of(const char *path, const char *file_id)
{
    g_autofree char *stack = g_strdup_printf("py;price@script:%s,2,4,5,%s", path, file_id);
    scoped(fixture) fixture = fixture_new();
    fixture_add(fixture, stack, 1);
    const struct view *view = fixture_view(fixture);
    g_autoptr(GPtrArray) measured =
        lines_measure(view, &(uint32_t){function_lookup(view, "price", NULL)}, 1);
    scoped(source_finder) finder = source_finder_new(view, (struct source_places){0});
    scoped(listing) listing = source_finder_list(finder, measured->pdata[0]);
    return g_strdup(g_array_index(listing->files, struct listing_file, 0).source->problem);
}

static void test_paths_that_are_not_ours(void)
{
    g_autofree char *path = write_script();
    g_autofree char *ours = problem_of(path, "0");
    g_autofree char *contained = problem_of(path, "0x700000002");
    g_unlink(path);
    g_autofree char *relative = problem_of("meson.build", "77");
    g_autofree char *frozen = problem_of("<frozen os>", "0");
    g_assert_null(ours);
    g_assert_nonnull(strstr(contained, "it ran in a container"));
    g_assert_nonnull(strstr(relative, "relative to another working directory"));
    g_assert_nonnull(strstr(frozen, "<frozen os> is not a file"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/scripts/namesakes", test_namesakes_stay_apart);
    g_test_add_func("/scripts/hundreds-of-namesakes", test_hundreds_of_namesakes_have_their_folder);
    g_test_add_func("/scripts/users-and-containers", test_users_and_containers_share_a_function);
    g_test_add_func("/scripts/not-a-library", test_a_script_cannot_pass_for_a_library);
    g_test_add_func("/scripts/shown-modules", test_modules_as_screens_show_them);
    g_test_add_func("/scripts/queries", test_queries);
    g_test_add_func("/scripts/shortening", test_shortening);
    g_test_add_func("/scripts/diff", test_diff_pairs_across_an_edit_and_a_move);
    g_test_add_func("/scripts/diff-of-libraries", test_diff_pairs_main_scripts_and_not_libraries);
    g_test_add_func("/scripts/top-level-source", test_top_level_code_saves_its_sampled_lines_only);
    g_test_add_func("/scripts/paths-that-are-not-ours", test_paths_that_are_not_ours);
    return g_test_run();
}
