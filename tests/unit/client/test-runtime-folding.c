/* An interpreter's own frames are folded, and the header counts what could not be read. */
#include "client/analysis/function-lookup.h"
#include "client/present/view-description.h"
#include "tests/unit/client/profile-fixture.h"

#define PY "@runtime:/usr/bin/python3.11"
#define START "py;_start" PY ";__libc_start_main@libc.so.6;Py_BytesMain" PY
#define EVAL ";_PyEval_EvalFrameDefault" PY
#define MODULE START EVAL ";<module>@script:/srv/billing.py,1,0,30"
#define PRICE ";Order.price@script:/srv/billing.py,10,5,12"

static void expect_stacks(struct fixture *fixture, const char *expected)
{
    g_autofree char *folded = fixture_folded(fixture_view(fixture));
    g_assert_cmpstr(folded, ==, expected);
}

static void test_time_goes_to_the_frame_above(void)
{
    scoped(fixture) fixture = fixture_new();
    fixture_add(fixture, MODULE PRICE ";long_add" PY, 1);
    fixture_add(fixture, MODULE ";slot_call" PY EVAL PRICE, 2);
    fixture_add(fixture, MODULE ";call" PY ";crunch@fast.so;PyLong_New" PY ";fault@[kernel]", 4);
    fixture_add(fixture, START ";Py_Initialize" PY, 8);
    fixture_add(fixture, START EVAL, 16);
    expect_stacks(fixture,
                  "py;_start;__libc_start_main;<module>;Order.price 3000\n"
                  "py;_start;__libc_start_main;<module>;crunch;fault_[k] 4000\n"
                  "py;_start;__libc_start_main;Py_BytesMain;Py_Initialize 8000\n"
                  "py;_start;__libc_start_main;Py_BytesMain;_PyEval_EvalFrameDefault 16000");
    g_assert_cmpuint(view_stack_count(fixture->view), ==, 4);
}

static void test_show_runtime_shows_every_frame(void)
{
    scoped(fixture) fixture = fixture_new();
    fixture_add(fixture, MODULE ";gc_collect_main" PY, 1);
    expect_stacks(fixture, "py;_start;__libc_start_main;<module>;[garbage collection] 1000");
    g_assert_true(filters_set(fixture->filters, "show-runtime", "true", 0, NULL));
    expect_stacks(fixture, "py;_start;__libc_start_main;Py_BytesMain;_PyEval_EvalFrameDefault;"
                           "<module>;gc_collect_main 1000");
}

static void test_the_collector_is_one_frame(void)
{
    scoped(fixture) fixture = fixture_new();
    fixture_add(fixture, "py;f@script:/a.py;gc_collect" PY ";gc_collect_main" PY ";visit" PY, 1);
    fixture_add(fixture, "py;f@script:/a.py;alloc+collect.constprop.0" PY, 2);
    fixture_add(fixture, "py;f@script:/a.py;_PyGC_Collect" PY EVAL ";__del__@script:/a.py", 4);
    fixture_add(fixture, "py;f@script:/a.py;collect_exception_group_leaf_ids" PY, 8);
    fixture_add(fixture, "py;f@script:/a.py;collect@fast.so", 16);
    expect_stacks(fixture, "py;f 8000\n"
                           "py;f;[garbage collection] 3000\n"
                           "py;f;[garbage collection];__del__ 4000\n"
                           "py;f;collect 16000");
}

static void test_a_host_program_keeps_its_own_code(void)
{
    scoped(fixture) fixture = fixture_new();
#define HOST "@runtime:/opt/python/game"
    fixture_add(fixture,
                "game;main" HOST ";PyRun_String" HOST ";_PyEval_EvalFrameDefault" HOST
                ";f@script:/a.py;_TAIL_CALL_CALL" HOST ";collect" HOST,
                1);
    expect_stacks(fixture, "game;main;f;collect 1000");
}

/* `top` makes a new view of a growing profile each second, and names can arrive late. */
static void test_a_growing_profile(void)
{
    scoped(fixture) fixture = fixture_new();
    struct dictionary *dictionary = fixture->profile->dictionary;
    uint32_t leaf = fixture_add(fixture, "py;main" PY ";f@script:/a.py;" PY, 1)->stack;
    expect_stacks(fixture, "py;f 1000");

    uint32_t location = dictionary_stack(dictionary, leaf)->location;
    struct function_entry function = {
        .module = dictionary_location(dictionary, location)->module,
        .name = dictionary_add_string(dictionary, "gc_collect_main"),
    };
    struct source_frame frame = {.function = dictionary_add_function(dictionary, &function)};
    dictionary_name_location(dictionary, location, &frame, 1);
    fixture_add(fixture, "py;main" PY ";f@script:/a.py" EVAL ";g@script:/a.py", 2);
    const char *expected = "py;f;[garbage collection] 1000\npy;f;g 2000";
    expect_stacks(fixture, expected);

    size_t bytes = dictionary_bytes(dictionary);
    uint32_t stacks = dictionary_count(dictionary, ENTRY_STACK);
    expect_stacks(fixture, expected);
    g_assert_cmpuint(dictionary_count(dictionary, ENTRY_STACK), ==, stacks);
    g_assert_cmpuint(dictionary_bytes(dictionary), ==, bytes);
}

static void test_patterns_see_the_folded_stack(void)
{
    scoped(fixture) fixture = fixture_new();
    fixture_add(fixture, "py;f@script:/a.py" EVAL ";Cart.collect@script:/a.py", 1);
    fixture_add(fixture, "py;f@script:/a.py;collect" PY, 2);
    g_assert_true(filters_set(fixture->filters, "focus", "f;collect", 0, NULL));
    expect_stacks(fixture, "py;f;Cart.collect 1000");
}

static void test_asking_for_a_folded_function(void)
{
    scoped(fixture) fixture = fixture_new();
    fixture_add(fixture, "py;main" PY ";main@script:/a.py;long_add" PY, 1);
    fixture_add(fixture, "py;main" PY, 1);
    const struct view *view = fixture_view(fixture);
    g_assert_cmpstr(view_function(view, function_lookup(view, "main", NULL))->module, ==, "a.py");
    g_assert_true(
        view_folds(view, view_function(view, function_lookup(view, "python3.11:main", NULL))));

    g_autoptr(GError) error = NULL;
    g_assert_cmpuint(function_lookup(view, "long_add", &error), ==, 0);
    g_assert_true(error->domain == FUNCTION_LEFT_OUT);
    g_assert_nonnull(strstr(error->message, "--show-runtime shows it"));
}

static void test_the_header_counts_what_is_missing(void)
{
    scoped(fixture) fixture = fixture_new();
    fixture_add(fixture, MODULE, 1);
    fixture_add(fixture, START ";[python: frames missing]@script:[python]" EVAL PRICE, 1);
    fixture_add(fixture, START ";[python: unnamed]@script:[python]", 1);
    fixture_add(fixture, "new;eval@runtime:/bin/python3.15,it is\x1b 3.15;read@libc.so.6", 1);
    g_auto(GStrv) notes = view_description_notes(fixture_view(fixture));
    g_assert_cmpstr(notes[0], ==,
                    "2 samples (50.0%) with Python frames missing or unnamed: see [python: ...]");
    g_assert_true(g_str_has_prefix(notes[1], "1 sample (25.0%) without Python frames: it is"));
    g_assert_null(strchr(notes[1], '\x1b'));

    g_assert_true(filters_set(fixture->filters, "hide", "price", 0, NULL));
    g_assert_true(filters_set(fixture->filters, "hide", "read", 0, NULL));
    const struct summary *summary = &fixture_view(fixture)->summary;
    g_assert_cmpuint(summary->interpreted_incomplete[LANGUAGE_PYTHON].samples, ==, 1);
    g_assert_cmpuint(summary->interpreted_unread[LANGUAGE_PYTHON].samples, ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/folding/time-goes-to-the-frame-above", test_time_goes_to_the_frame_above);
    g_test_add_func("/folding/show-runtime", test_show_runtime_shows_every_frame);
    g_test_add_func("/folding/collector", test_the_collector_is_one_frame);
    g_test_add_func("/folding/host-program", test_a_host_program_keeps_its_own_code);
    g_test_add_func("/folding/growing-profile", test_a_growing_profile);
    g_test_add_func("/folding/patterns", test_patterns_see_the_folded_stack);
    g_test_add_func("/folding/asking-for-a-folded-function", test_asking_for_a_folded_function);
    g_test_add_func("/folding/header", test_the_header_counts_what_is_missing);
    return g_test_run();
}
