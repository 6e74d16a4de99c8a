/* Tests functions that share a name: which are merged, how the rest are labelled, and how a query
 * selects them. */
#include "client/analysis/diff.h"
#include "client/analysis/function-lookup.h"
#include "client/analysis/functions.h"
#include "tests/unit/client/profile-fixture.h"

/* Rows of struct seen leave out the trailing fields that they do not need. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

/* A function entry, with the milliseconds of one sample in it. */
struct seen {
    int ms;
    const char *name;
    const char *signature;
    const char *file;
    uint32_t line;
    uint64_t address;
    bool is_public;
    const char *build_id;
};

#define PROFILE(...) profile_of((const struct seen[]){__VA_ARGS__, {0}})

static struct fixture *profile_of(const struct seen *seen)
{
    struct fixture *fixture = fixture_new();
    struct dictionary *dictionary = fixture->profile->dictionary;
    for (uint64_t offset = 1; seen->ms; seen++, offset++) {
        struct module_entry module = {
            .kind = MODULE_FILE,
            .path = dictionary_add_string(dictionary, "/opt/app"),
            .build_id = dictionary_add_string(dictionary, seen->build_id),
        };
        struct function_entry entry = {
            .address = seen->address,
            .module = dictionary_add_module(dictionary, &module),
            .name = dictionary_add_string(dictionary, seen->name),
            .file = dictionary_add_string(dictionary, seen->file),
            .line = seen->line,
            .debug_info = seen->line ? DEBUG_INFO_PRESENT : DEBUG_INFO_NOT_READ,
            .signature = dictionary_add_string(dictionary, seen->signature),
            .is_public = seen->is_public,
        };
        struct source_frame frame = {.function = dictionary_add_function(dictionary, &entry)};
        uint32_t location = dictionary_add_location(dictionary, entry.module, offset);
        dictionary_name_location(dictionary, location, &frame, 1);
        fixture_add(fixture, "app", seen->ms)->stack =
            dictionary_add_stack(dictionary, 0, location);
    }
    return fixture;
}

static char *rows_of(const struct view *view)
{
    g_autoptr(GArray) ranked = functions_rank(view);
    GString *rows = g_string_new(NULL);
    for (guint i = 0; i < ranked->len; i++) {
        const struct function_time *time = &g_array_index(ranked, struct function_time, i);
        g_string_append_printf(rows, "%s%s %d", i ? "; " : "",
                               function_label(view_function(view, time->function)),
                               (int)(time->self_ns / NS_PER_MS));
    }
    return g_string_free(rows, FALSE);
}

/* Also checks that each label selects its own function. Frees the fixture. */
static void assert_rows(struct fixture *fixture, const char *expected)
{
    const struct view *view = fixture_view(fixture);
    g_autofree char *rows = rows_of(view);
    g_assert_cmpstr(rows, ==, expected);
    for (uint32_t id = 1; id <= view_function_count(view); id++)
        if (view_function(view, id)->kind == FUNCTION_USER)
            g_assert_cmpuint(function_lookup(view, function_label(view_function(view, id)), NULL),
                             ==, id);
    fixture_free(fixture);
}

/* Frees the fixtures. */
static void assert_changes(struct fixture *old, struct fixture *new, const char *expected)
{
    struct diff *diff = diff_new(fixture_view(old), fixture_view(new), PER_RUN);
    g_autoptr(GArray) ranked = diff_rank_functions(diff, -1);
    g_autoptr(GString) rows = g_string_new(NULL);
    for (guint i = 0; i < ranked->len; i++) {
        const struct diff_function *row = diff_function(diff, g_array_index(ranked, uint32_t, i));
        g_string_append_printf(rows, "%s%s %d>%d", i ? "; " : "", function_label(&row->function),
                               (int)(row->self.sides[SIDE_OLD].time_ns / NS_PER_MS),
                               (int)(row->self.sides[SIDE_NEW].time_ns / NS_PER_MS));
    }
    g_assert_cmpstr(rows->str, ==, expected);
    diff_free(diff);
    fixture_free(old);
    fixture_free(new);
}

/* clang-format off */

static void test_labels_add_only_what_is_needed(void)
{
    assert_rows(PROFILE({2, "f", "(int)", "/s/a.cc", 1, 16}, {1, "g", "(int)", "/s/a.cc", 5, 32}),
                "f 2; g 1");
    assert_rows(PROFILE({2, "f", "()", "/s/a.cc", 1, 16}, {1, "f", "() const", "/s/a.cc", 1, 32}),
                "f() 2; f() const 1");
    assert_rows(PROFILE({4, "f", "(int)", "/s/a.cc", 1, 16}, {2, "f", "(int)", "/s/b.cc", 1, 32},
                        {1, "f", "(long)", "/s/b.cc", 5, 48}),
                "f(int) (a.cc) 4; f(int) (b.cc) 2; f(long) 1");
    assert_rows(PROFILE({4, "f", NULL, "/s/x/u.c", 1, 16}, {2, "f", NULL, "/s/y/u.c", 1, 32},
                        {1, "f", NULL, "/s/v.c", 1, 48}),
                "f (x/u.c) 4; f (y/u.c) 2; f (v.c) 1");
    assert_rows(PROFILE({2, "f", NULL, "/s/a.cc", 1, 16}, {1, "f", NULL, "/s/a.cc", 5, 32}),
                "f (a.cc:1) 2; f (a.cc:5) 1");
    assert_rows(PROFILE({8, "f", NULL, "u.c", 0, 16}, {4, "f", NULL, "u.c", 0, 32},
                        {2, "f", NULL, "v.c", 0, 48}, {1, "f", NULL, NULL, 0, 64, true}),
                "f (0x10) 8; f (0x20) 4; f (v.c) 2; f (0x40) 1");
}

static void test_copies_are_one_function(void)
{
    /* One function occurs out of line, inlined, and with only a symbol. */
    assert_rows(PROFILE({1, "f", "(n::T const&)", "/s/a.cc", 3, 16},
                        {2, "f", "(T const&)", "/s/a.cc", 3},
                        {4, "f", "(n::T const&)", "a.cc", 0, 16}), "f 7");
    /* A function from a header is compiled in three files. */
    assert_rows(PROFILE({1, "f", NULL, "/s/a.h", 3, 16}, {2, "f", NULL, "/link/a.h", 3, 32},
                        {4, "f", NULL, "c.c", 0, 48}), "f 7");
    /* One function has versions for two kinds of CPU. */
    assert_rows(PROFILE({1, "f", NULL, "/s/sse.S", 3, 16, true},
                        {2, "f", NULL, "/s/avx.S", 9, 32, true}), "f 3");
    /* A generic function has several instances. */
    assert_rows(PROFILE({1, "Vec<T>::push", NULL, NULL, 0, 16},
                        {2, "Vec<T>::push", NULL, NULL, 0, 32},
                        {4, "Vec<T>::push", NULL, "/s/vec.rs", 9, 48}), "Vec<T>::push 7");
}

static void test_a_symbol_joins_its_own_namesake(void)
{
    assert_rows(PROFILE({1, "f", NULL, "/s/a.c", 3, 16}, {2, "f", NULL, "a.c", 0, 16},
                        {4, "f", NULL, "/s/b.c", 3}, {8, "f", NULL, "b.c", 0, 32},
                        {16, "f", NULL, "c.c", 0, 48}),
                "f (c.c) 16; f (b.c) 12; f (a.c) 3");
    assert_rows(PROFILE({1, "f", NULL, "/s/x/u.c", 3, 16}, {2, "f", NULL, "u.c", 0, 32}),
                "f (0x20) 2; f (x/u.c) 1");
}

static void test_builds_in_one_profile(void)
{
    assert_rows(PROFILE({1, "f", NULL, "/one/a.c", 3, 16, false, "01"},
                        {2, "f", NULL, "/one/b.c", 3, 32, false, "01"},
                        {4, "f", NULL, "/two/b.c", 9, 16, false, "02"},
                        {8, "f", NULL, "/two/a.c", 9, 32, false, "02"}),
                "f (a.c) 9; f (b.c) 6");
}

static void test_diff_pairs_each_with_its_own(void)
{
    assert_changes(
        PROFILE({1, "f", NULL, "/one/x/u.c", 3, 16}, {2, "f", NULL, "/one/y/u.c", 9, 32}),
        PROFILE({4, "f", NULL, "/two/y/u.c", 3, 16}, {8, "f", NULL, "/two/x/u.c", 9, 32}),
        "f (x/u.c) 1>8; f (y/u.c) 2>4");
    assert_changes(PROFILE({1, "f", NULL, "a.c", 0, 16}, {2, "f", NULL, "b.c", 0, 32}),
                   PROFILE({4, "f", NULL, "/s/b.c", 3, 16}, {8, "f", NULL, "/s/c.c", 3, 32}),
                   "f (c.c) 0>8; f (b.c) 2>4; f (a.c) 1>0");
    assert_changes(PROFILE({1, "f", "(int)", "/s/a.cc", 3, 16}),
                   PROFILE({2, "f", "(long)", "/s/a.cc", 3, 16}), "f(long) 0>2; f(int) 1>0");
    assert_changes(PROFILE({1, "f", NULL, "/s/a.c", 3, 16}),
                   PROFILE({2, "f", NULL, "/s/moved.c", 9, 32}), "f 1>2");
}

static void test_a_header_function_in_a_build_without_lines(void)
{
    assert_changes(PROFILE({1, "f", NULL, "a.c", 0, 16}, {2, "f", NULL, "b.c", 0, 32}),
                   PROFILE({4, "f", NULL, "/s/f.h", 3, 16}, {8, "f", NULL, "/s/f.h", 3, 32}),
                   "f 3>12");
    assert_changes(PROFILE({4, "f", NULL, "/s/f.h", 3, 32}, {16, "f", NULL, "/s/c.c", 3, 48}),
                   PROFILE({1, "f", NULL, "a.c", 0, 16}, {2, "f", NULL, "b.c", 0, 32},
                           {8, "f", NULL, "c.c", 0, 48}),
                   "f (c.c) 16>8; f (f.h) 4>3");
    assert_rows(PROFILE({1, "f", NULL, "a.c", 0, 16, false, "01"},
                        {2, "f", NULL, "b.c", 0, 32, false, "01"},
                        {4, "f", NULL, "/s/f.h", 3, 64, false, "02"}), "f 7");
}

static void test_an_address_still_fits_when_the_label_changes(void)
{
    struct fixture *fixtures[] = {
        PROFILE({1, "f", NULL, "u.c", 0, 16}, {2, "f", NULL, "u.c", 0, 32}),
        PROFILE({1, "f", NULL, "/s/x/u.c", 3, 16}, {2, "f", NULL, "/s/y/u.c", 3, 32}),
        PROFILE({2, "f", NULL, "u.c", 0, 32}, {4, "g", NULL, "u.c", 0, 48}),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(fixtures); i++) {
        g_assert_true(filters_set(fixtures[i]->filters, "focus", "f (0x20)", 0, NULL));
        g_assert_cmpint(fixture_view(fixtures[i])->summary.cpu_ns, ==, 2 * NS_PER_MS);
        fixture_free(fixtures[i]);
    }
}

static void test_diff_against_a_profile_without_signatures(void)
{
    assert_changes(
        PROFILE({1, "f", NULL, "/s/a.cc", 3, 16}, {2, "f", NULL, "/s/a.cc", 9, 32}),
        PROFILE({8, "f", "(int)", "/s/a.cc", 13, 32}, {4, "f", "(long)", "/s/a.cc", 19, 16}),
        "f(int) 1>8; f(long) 2>4");
    assert_changes(
        PROFILE({2, "f", NULL, "/s/a.cc", 9, 32}),
        PROFILE({8, "f", "(int)", "/s/a.cc", 3, 16}, {4, "f", "(long)", "/s/a.cc", 9, 32}),
        "f(int) 0>8; f(long) 2>4");
    /* Nothing shows which of the functions this occurrence belongs to. */
    assert_changes(
        PROFILE({2, "f", NULL, "/s/a.cc", 5, 32}),
        PROFILE({8, "f", "(int)", "/s/a.cc", 3, 16}, {4, "f", "(long)", "/s/a.cc", 9, 32}),
        "f 2>12");
}

static struct fixture *shop(void)
{
    return PROFILE({1, "shop::Cart<int>::add<long>", "(std::vector<int, A<int> > const&) const"},
                   {2, "shop::parse", "(char*)", "/s/p.cc", 3, 16},
                   {4, "shop::parse", "(char const*)", "/s/p.cc", 9, 32},
                   {8, "read"}, {16, "File::read", "(int)"}, {32, "os.(*File).Stat"},
                   {64, "work", NULL, "/s/a.c", 3, 48}, {128, "work", NULL, "/s/b.c", 3, 64},
                   {256, "Sum::operator()", "(int) const"}, {512, "operator<< <char>", "(int)"});
}

static void test_one_rule_for_patterns_and_lookups(void)
{
    static const struct {
        const char *typed;
        int ms;
    } cases[] = {
        {"add", 1}, {"Cart::add", 1}, {"Cart<int>::add", 1}, {"shop::Cart::add<long>", 1},
        {"Cart<char>::add", 0}, {"art::add", 0}, {"add(const vector<int> &)", 1},
        {"add(const std::vector&) const", 1}, {"add(const vector<char> &)", 0}, {"add(int)", 0},
        {"parse", 6}, {"parse(char *)", 2}, {"parse(const char *)", 4}, {"parse()", 0},
        {"app:parse(char*)", 2}, {"parse (p.cc:9)", 4}, {"shop::p*", 6},
        {"read", 8}, {"File::read", 16}, {"read(int)", 16}, {"Stat", 32}, {"(*File).Stat", 32},
        {"work", 192}, {"work (b.c)", 128}, {"work (/s/a.c:3)", 64}, {"work (c.c)", 0},
        {"operator()", 256}, {"operator()(int)", 256}, {"operator<<", 512},
        {"…::parse(char c…*)", 4}, {"shop::Cart<..>::add<..>", 1},
    };
    /* clang-format on */
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("%s", cases[i].typed);
        scoped(fixture) fixture = shop();
        uint32_t found = function_lookup(fixture_view(fixture), cases[i].typed, NULL);
        g_assert_cmpint(found != 0, ==, __builtin_popcount(cases[i].ms) == 1);
        g_assert_true(filters_set(fixture->filters, "focus", cases[i].typed, 0, NULL));
        g_assert_cmpint(fixture_view(fixture)->summary.cpu_ns, ==, cases[i].ms * NS_PER_MS);
    }
}

static void test_a_pattern_that_means_another_function_on_one_side(void)
{
    scoped(fixture) old = PROFILE({1, "read"}, {2, "File::read"});
    scoped(fixture) new = PROFILE({2, "File::read"});
    g_assert_true(filters_set(old->filters, "focus", "read", 0, NULL));
    g_assert_true(filters_set(new->filters, "focus", "read", 0, NULL));
    scoped(diff) diff = diff_new(fixture_view(old), fixture_view(new), PER_RUN);
    g_assert_nonnull(diff_uneven_pattern(diff));
}

static void test_very_many_namesakes(void)
{
    struct seen many[1001] = {0};
    for (uint32_t i = 0; i + 1 < G_N_ELEMENTS(many); i++)
        many[i] = (struct seen){.ms = 1, .name = "f", .address = 16 + i};
    scoped(fixture) fixture = profile_of(many);
    g_autoptr(GArray) ranked = functions_rank(fixture_view(fixture));
    g_assert_cmpuint(ranked->len, ==, 1000);
    assert_changes(profile_of(many), profile_of(many), "f 1000>1000");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/namesakes/labels", test_labels_add_only_what_is_needed);
    g_test_add_func("/namesakes/copies", test_copies_are_one_function);
    g_test_add_func("/namesakes/symbol-only", test_a_symbol_joins_its_own_namesake);
    g_test_add_func("/namesakes/builds", test_builds_in_one_profile);
    g_test_add_func("/namesakes/diff", test_diff_pairs_each_with_its_own);
    g_test_add_func("/namesakes/diff-without-signatures",
                    test_diff_against_a_profile_without_signatures);
    g_test_add_func("/namesakes/header-without-lines",
                    test_a_header_function_in_a_build_without_lines);
    g_test_add_func("/namesakes/address", test_an_address_still_fits_when_the_label_changes);
    g_test_add_func("/namesakes/one-rule", test_one_rule_for_patterns_and_lookups);
    g_test_add_func("/namesakes/uneven-pattern",
                    test_a_pattern_that_means_another_function_on_one_side);
    g_test_add_func("/namesakes/very-many", test_very_many_namesakes);
    return g_test_run();
}
