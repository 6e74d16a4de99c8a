/* What people and scripts read. */
#include <json.h>
#include <pthread.h>

#include "client/output/json/tree-json.h"
#include "client/output/text/shorten.h"
#include "client/output/text/tree-text.h"
#include "client/present/escape.h"
#include "client/present/format.h"
#include "client/present/view-description.h"
#include "tests/unit/client/profile-fixture.h"

#define DEFAULT_LIMITS ((struct tree_limits){.min_percent = -1})

/* JSON when `columns` is 0. */
static char *render(const struct view *view, int columns, bool inverted)
{
    char *text = NULL;
    size_t size;
    struct terminal terminal = {
        .file = open_memstream(&text, &size), .columns = columns, .unicode = true};
    if (columns)
        tree_text_print(&terminal, view, inverted, DEFAULT_LIMITS);
    else
        tree_json_print(terminal.file, view, "test", inverted, DEFAULT_LIMITS);
    fclose(terminal.file);
    return text;
}

/* Adds a sample for each millisecond. */
static void add_samples(struct fixture *fixture, const char *stack, int count)
{
    for (int i = 0; i < count; i++)
        fixture_add(fixture, stack, 1);
}

static struct fixture *small_fixture(void)
{
    struct fixture *fixture = fixture_new();
    add_samples(fixture, "app;_start;main;parse;parse;parse", 600);
    add_samples(fixture, "app;_start;main;save;write@libc.so.6", 399);
    fixture_add(fixture, "app;_start;main;tiny", 1);
    return fixture;
}

static void test_tree_text(void)
{
    scoped(fixture) fixture = small_fixture();
    g_autofree char *text = render(fixture_view(fixture), 80, false);
    g_assert_cmpstr(text, ==,
                    "total ms       %         self ms  function         module\n"
                    " 1,000.0  100.0% █████            app\n"
                    " 1,000.0  100.0% █████            └ _start → main  app\n"
                    "   600.0   60.0% ███       600.0    ├ parse ×3     app\n"
                    "   399.0   39.9% ██                 └ save         app\n"
                    "   399.0   39.9% ██        399.0      → write      libc.so.6\n"
                    "\n"
                    "Not broken down: 1.0 ms (0.1%) in branches under 0.5% or 5 samples. --min "
                    "0\nshows all.\n");
}

static json_object *first_of(json_object *object, const char *key)
{
    return json_object_array_get_idx(json_object_object_get(object, key), 0);
}

static void test_inverted_json(void)
{
    scoped(fixture) fixture = small_fixture();
    g_autofree char *text = render(fixture_view(fixture), 0, true);
    json_object *document = json_tokener_parse(text);
    g_autoptr(GString) heaviest = g_string_new(NULL);
    for (json_object *node = first_of(document, "roots"); node; node = first_of(node, "children"))
        g_string_append_printf(heaviest, "%s ",
                               json_object_get_string(json_object_object_get(node, "name")));
    g_assert_cmpstr(heaviest->str, ==, "app parse parse parse main _start ");
    g_assert_nonnull(strstr(text, "\"tiny\""));
    json_object_put(document);
}

static void test_fits_the_terminal(void)
{
    scoped(fixture) fixture = fixture_new();
    g_autoptr(GString) stack = g_string_new("\033[2J\xff");
    for (int i = 0; i < 120; i++) {
        g_string_append_printf(stack, ";日本語::vector<pair<int, string<%d>>>::a_rather_long_name",
                               i);
        g_autofree char *fork = g_strconcat(stack->str, ";x@lib-with-a-very-long-name.so.1", NULL);
        add_samples(fixture, fork, 5);
        fixture_add(fixture, fork, 10)->flags = i % 2 ? SAMPLE_OFF_CPU : 0;
    }
    const struct view *view = fixture_view(fixture);
    for (int columns = 60; columns <= 140; columns += 5) {
        g_autofree char *text = render(view, columns, columns % 2);
        g_assert_null(strchr(text, '\033'));
        g_assert_true(g_utf8_validate(text, -1, NULL));
        g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
        for (char **line = lines; *line; line++)
            g_assert_cmpint(terminal_width(*line), <=, columns);
    }
}

static int count_of(const char *text, char wanted)
{
    int count = 0;
    for (; *text; text++)
        count += *text == wanted;
    return count;
}

static void *render_deep_stack(void *view)
{
    for (int inverted = 0; inverted <= 1; inverted++) {
        g_autofree char *text = render(view, 100, inverted);
        g_assert_cmpint(count_of(text, '\n'), <, 40);
        g_autofree char *json = render(view, 0, inverted);
        g_assert_cmpint(count_of(json, '['), ==, 16005);
        g_assert_cmpint(count_of(json, ']'), ==, 16005);
    }
    g_autofree char *folded = fixture_folded(view);
    g_assert_cmpint(count_of(folded, ';'), ==, 16000);
    return NULL;
}

static void test_deep_stack_needs_no_recursion(void)
{
    scoped(fixture) fixture = fixture_new();
    g_autoptr(GString) stack = g_string_new("app");
    for (int i = 0; i < 8000; i++)
        g_string_append(stack, ";even;odd");
    add_samples(fixture, stack->str, 5);

    pthread_attr_t small_stack;
    pthread_t thread;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, 128 << 10);
    g_assert_cmpint(
        pthread_create(&thread, &small_stack, render_deep_stack, (void *)fixture_view(fixture)), ==,
        0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&small_stack);
}

static void test_shortening(void)
{
    static const struct {
        const char *name;
        int width;
        const char *expected;
    } cases[] = {
        {"std::map<int, std::less<int>>::find", 35, "std::map<int, std::less<int>>::find"},
        {"std::map<int, std::less<int>>::find", 34, "std::map<int, std::less<…>>::find"},
        {"std::map<int, std::less<int>>::find", 20, "std::map<…>::find"},
        {"std::map<int, std::less<int>>::find", 10, "…::find"},
        {"stream<wchar_t>::operator<<", 22, "stream<…>::operator<<"},
        {"<Vec<String> as Drop>::drop", 24, "<Vec<…> as Drop>::drop"},
        {"shop::parse(std::string const&, bool)", 24, "shop::parse(std::… bool)"},
        {"shop::orders::parse(std::string const&) (a.cc)", 24, "…::parse(std::st… (a.cc)"},
        {"pick<(colour)1, std::less<int>>", 20, "pick<…>"},
        {"abcdefghijklmnop", 7, "abc…nop"},
    };
    struct terminal terminal = {.unicode = true};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = shorten_function(&terminal, cases[i].name, cases[i].width);
        g_assert_cmpstr(text, ==, cases[i].expected);
    }
}

static void test_hostile_text(void)
{
    const char *name = "é\033\n\xc2\x9b\xff\"";
    g_autofree char *safe = escape_for_terminal(name);
    g_assert_cmpstr(safe, ==, "é\\x1b\\x0a\\xc2\\x9b\\xff\"");
}

static void test_caveats(void)
{
    scoped(fixture) fixture = small_fixture();
    fixture_add(fixture, "app;leaf", 1)->flags = SAMPLE_INCOMPLETE;
    fixture_add_event(fixture, EVENT_LOSS, NULL, 0)->value = 1200;
    fixture->profile->ended = false;
    g_auto(GStrv) caveats = view_description_caveats(fixture_view(fixture));
    g_autofree char *text = g_strjoinv("\n", caveats);
    g_assert_cmpstr(text, ==,
                    "partial: the data is cut short, and later samples are missing\n"
                    "1,200 samples lost\n"
                    "1 sample (0.1%) did not reach a root: see [incomplete]");
}

static void test_stolen_time_is_noted_when_it_matters(void)
{
    scoped(fixture) fixture = fixture_new();
    fixture_add(fixture, "app;work", 900)->stolen_us = 2000;
    g_auto(GStrv) none = view_description_notes(fixture_view(fixture));
    g_assert_null(none[0]);

    fixture_add(fixture, "app;work", 100)->stolen_us = 68000;
    fixture_add(fixture, "other;work", 100)->stolen_us = 50000;
    g_assert_true(filters_set(fixture->filters, "process", "app", 0, NULL));
    g_auto(GStrv) notes = view_description_notes(fixture_view(fixture));
    g_assert_cmpstr(notes[0], ==,
                    "the hypervisor stole another 70.0 ms (7.0%), which is not counted");
    g_assert_cmpint(fixture->view->summary.cpu_ns, ==, NS_PER_S);
}

static void test_gaps_that_overlap_count_once(void)
{
    scoped(fixture) fixture = fixture_new();
    fixture_add_event(fixture, EVENT_GAP, NULL, 1000)->duration_ns = 2 * NS_PER_S;
    fixture_add_event(fixture, EVENT_GAP, NULL, -1000)->duration_ns = 3 * NS_PER_S;
    fixture_add_event(fixture, EVENT_GAP, NULL, 1500)->duration_ns = NS_PER_S;
    fixture_add_event(fixture, EVENT_GAP, NULL, 9000)->duration_ns = 5 * NS_PER_S;
    g_assert_cmpint(fixture_view(fixture)->summary.data_ns, ==, 6 * NS_PER_S);
}

static void assert_formatted(struct short_text words, const char *expected)
{
    g_assert_cmpstr(words.text, ==, expected);
}

static void test_format(void)
{
    assert_formatted(format_duration(999999999), "1.00 s");
    assert_formatted(format_duration(245 * NS_PER_S), "4m 05s");
    assert_formatted(format_milliseconds(1204500000), "1,204.5");
    assert_formatted(format_percent(1, 100000), "<0.1%");
    assert_formatted(format_percent(99999, 100000), "99.9%");
    assert_formatted(format_percent(0, 0), "0.0%");
    assert_formatted(format_size(1258291), "1.2 MiB");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/render/tree-text", test_tree_text);
    g_test_add_func("/render/inverted-json", test_inverted_json);
    g_test_add_func("/render/fits-the-terminal", test_fits_the_terminal);
    g_test_add_func("/render/deep-stack", test_deep_stack_needs_no_recursion);
    g_test_add_func("/render/shortening", test_shortening);
    g_test_add_func("/render/hostile-text", test_hostile_text);
    g_test_add_func("/render/caveats", test_caveats);
    g_test_add_func("/render/stolen-time", test_stolen_time_is_noted_when_it_matters);
    g_test_add_func("/render/gaps", test_gaps_that_overlap_count_once);
    g_test_add_func("/render/words", test_format);
    return g_test_run();
}
