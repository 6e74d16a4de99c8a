/* Tests patterns, view files and the lookup of typed function names. */
#include "client/analysis/function-lookup.h"
#include "client/filter/view-file.h"
#include "tests/unit/client/profile-fixture.h"

static void assert_filtered(const char *file, const char *expected)
{
    scoped(fixture) fixture = fixture_new();
    fixture_add(fixture, "app;main;a+b;c", 1);
    fixture_add(fixture, "app;main;a;a;e", 2);
    fixture_add(fixture, "app;main;b;read@[kernel]", 4)->flags = SAMPLE_OFF_CPU;
    g_assert_true(view_file_parse(fixture->filters, file, strlen(file), 0, NULL));
    g_autofree char *folded = fixture_folded(fixture_view(fixture));
    g_assert_cmpstr(folded, ==, expected);
}

static void test_meanings(void)
{
    assert_filtered("focus = a;b", "app;main;a;b;c 1000");
    assert_filtered("focus = a;e", "app;main;a;a;e 2000");
    assert_filtered("focus = main;c", "");
    assert_filtered("focus = app", "");
    assert_filtered("focus = app;main;a\nhide = e", "app;main;a;b;c 1000");
    assert_filtered("hide = module:[kernel]\nhide = c", "app;main;a;a;e 2000");
    assert_filtered("focus = read_[k]\ncollapse = b", "app;main;b;[off-cpu] 4000");
    assert_filtered("hide = [off-cpu]\ncollapse = a", "app;main;a 3000");
    assert_filtered("hide = [incomplete]\nfocus = e", "app;main;a;a;e 2000");
}

static void test_view_file_keeps_any_value(void)
{
    static const char *const values[] = {"a;b",        "x # y",      "{closure#0}", "\"q\"",
                                         "caf\xe9\n.", "operator==", "a\\*",        "n\u00a0b"};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        scoped(filters) saved = filters_new();
        scoped(filters) loaded = filters_new();
        g_assert_true(filters_set(saved, "highlight", values[i], 0, NULL));
        g_autofree char *text = view_file_format(saved);
        g_assert_true(view_file_parse(loaded, text, strlen(text), 0, NULL));
        g_assert_cmpstr(((struct pattern *)loaded->patterns->pdata[0])->text, ==, values[i]);
    }
}

static void test_lookup(void)
{
    scoped(fixture) fixture = fixture_new();
    fixture_add(fixture, "app;main;shop::Cart<int>::add<long>;init@one;init@two;shop::main", 1);
    const struct view *view = fixture_view(fixture);
    static const char *const cases[][2] = {
        {"main", "main"},
        {"add", "shop::Cart<int>::add<long>"},
        {"Cart::add(int) const", "shop::Cart<int>::add<long>"},
        {"shop::m*", "shop::main"},
        {"two:init", "init"},
        {"init", NULL},
        {"app", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        uint32_t id = function_lookup(view, cases[i][0], NULL);
        g_assert_cmpstr(id ? view_function(view, id)->name : NULL, ==, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/patterns/meanings", test_meanings);
    g_test_add_func("/patterns/view-file-keeps-any-value", test_view_file_keeps_any_value);
    g_test_add_func("/patterns/lookup", test_lookup);
    return g_test_run();
}
