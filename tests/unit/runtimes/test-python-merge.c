/*
 * Where Python's frames go among the native ones. Stacks are written from the root down. A native
 * frame is "eval", "starting" (an eval loop near its first instruction), "Py…" (the interpreter's),
 * or another module's. A Python frame is "name@N", where N is the place of its host, or "name" if
 * it has no anchor. "?" marks missing frames.
 */
#include "common/runtime-id.h"
#include "daemon/modules/module.h"
#include "daemon/modules/rule.h"
#include "daemon/runtimes/python/merge.h"

#define STACK_TOP 0x100000
#define FRAME_BYTES 64
#define FRAMES_MAX 16
#define FRAME_OBJECT 0x7000

struct merge_case {
    const char *title;
    const char *natives; /* begins with "_start" if it is whole */
    const char *pythons;
    const char *merged;
    enum python_status status;
};

struct named {
    struct location location;
    const char *name;
};

static struct location *native_location(struct named *named, const char *name)
{
    static const struct unwind_rule eval = {.runtime = RUNTIME_PYTHON,
                                            .runtime_role = PROFD__RULE__PYTHON_ROLE__EVAL};
    static const struct unwind_rule start = {.runtime = RUNTIME_PYTHON,
                                             .runtime_role = PROFD__RULE__PYTHON_ROLE__EVAL_START};
    static struct module python = {.description = {.path = "python3", .language = LANGUAGE_PYTHON}};
    static struct module greenlet = {.description.path = "/greenlet/_greenlet.so"};
    static struct module other = {.description.path = "/greenlet/other.so"};
    *named = (struct named){.name = name};
    named->location.rule = g_str_equal(name, "eval")       ? &eval
                           : g_str_equal(name, "starting") ? &start
                                                           : NULL;
    named->location.module = named->location.rule || g_str_has_prefix(name, "Py") ? &python
                             : g_str_equal(name, "greenlet")                      ? &greenlet
                                                                                  : &other;
    return &named->location;
}

static void check(const struct merge_case *test, unsigned minor)
{
    g_auto(GStrv) natives = g_strsplit(test->natives, " ", -1);
    g_auto(GStrv) pythons = g_strsplit(test->pythons, " ", -1);
    bool is_whole = g_str_equal(natives[0], "_start");
    struct named names[2 * FRAMES_MAX];
    struct named missing = {.name = "?"};
    g_autofree struct frame_list *list = g_new(struct frame_list, 1);
    list->count = g_strv_length(natives);
    for (size_t i = 0; i < list->count; i++) {
        uint64_t cfa = STACK_TOP - i * FRAME_BYTES;
        list->frames[list->count - 1 - i] = (struct frame){
            native_location(&names[i], natives[i]), cfa - FRAME_BYTES, i ? cfa : 0, FRAME_NATIVE};
    }

    /* Up to 3.10, a host has the address of its frame in a word of its own. */
    uint64_t words[FRAMES_MAX * FRAME_BYTES / 8] = {0};
    struct stack_run run = {STACK_TOP - sizeof words, (uint8_t *)words, sizeof words};
    struct python_stack_frame frames[FRAMES_MAX];
    struct python_stack stack = {minor, test->status, g_strv_length(pythons), frames};
    for (size_t i = 0; i < stack.count; i++) {
        char *place = strchr(pythons[i], '@');
        uint64_t anchor = place ? STACK_TOP - strtol(place + 1, NULL, 10) * FRAME_BYTES - 8 : 0;
        if (minor <= 10 && anchor - run.address < run.size)
            words[(anchor - run.address) / 8] = FRAME_OBJECT + i;
        *strchrnul(pythons[i], '@') = 0;
        names[FRAMES_MAX + i].name = pythons[i];
        frames[stack.count - 1 - i] =
            (struct python_stack_frame){*pythons[i] ? &names[FRAMES_MAX + i].location : NULL,
                                        minor <= 10 ? FRAME_OBJECT + i : anchor};
    }

    struct python_merger *merger = python_merger_new();
    python_merge(merger, &stack, &(struct user_state){.runs = &run, .run_count = 1}, is_whole,
                 &missing.location, list);
    python_merger_free(merger);
    g_autoptr(GString) merged = g_string_new(NULL);
    for (size_t i = list->count; i-- > 0;)
        g_string_append_printf(merged, "%s%s", ((struct named *)list->frames[i].location)->name,
                               i ? " " : "");
    g_test_message("3.%u: %s", minor, test->title);
    g_assert_cmpstr(merged->str, ==, test->merged);
}

static void test_every_version(void)
{
    static const struct merge_case cases[] = {
        {"a callback", "_start eval sort eval hash", "main@1 key@3",
         "_start eval main sort eval key hash"},
        {"a loop that starts or ends", "_start eval Py eval Py", "main@1",
         "_start eval main Py eval Py"},
        {"an inner loop has lost its frames", "_start eval Py eval hash", "main@1",
         "_start eval main Py eval ? hash"},
        {"outer loops have lost theirs", "_start eval Py eval sort eval Py eval", "key@7",
         "_start eval ? Py eval sort eval ? Py eval key"},
        {"a greenlet", "_start eval greenlet Py eval", "run@4", "_start eval greenlet Py eval run"},
        {"a torn chain", "_start eval sort eval", "", "_start eval ? sort eval ?", PYTHON_TORN},
        {"a stale chain", "_start eval sort", "gone@9", "_start eval ? sort"},
        {"an incomplete native stack", "jit eval", "a@-9 b@-5 c@1", "a b jit eval c"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        check(&cases[i], 9);
        check(&cases[i], 12);
    }
}

static void test_anchors_on_the_stack(void)
{
    static const struct merge_case cases[] = {
        {"calls within one loop", "_start eval Py", "a@1 b  c", "_start eval a b c Py"},
        {"no symbols", "_start x y", "a@1", "_start x a y"},
        {"an anchor beside the loop", "_start x eval", "a@1", "_start x eval ?"},
        {"anchors out of order", "_start eval Py eval", "a@3 b@1", "_start eval ? Py eval"},
        {"below an incomplete stack", "jit eval", "a@9", "jit eval ?"},
        {"no end", "_start eval", "a", "_start eval ?"},
        {"too deep", "_start eval Py eval", "y z@3", "_start eval ? y Py eval z", PYTHON_CUT},
        {"starting", "_start eval Py starting", "a@1", "_start eval a Py starting",
         PYTHON_WITHOUT_INNERMOST},
        {"past the start", "_start eval Py eval", "a@1", "_start eval a Py eval ?",
         PYTHON_WITHOUT_INNERMOST},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        check(&cases[i], 12);
}

static void test_a_frame_that_throw_has_linked(void)
{
    check(&(struct merge_case){"throw", "_start eval Py eval", "main@1 outer inner@3",
                               "_start eval main outer Py eval inner"},
          10);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/python/merge/every-version", test_every_version);
    g_test_add_func("/python/merge/anchors-on-the-stack", test_anchors_on_the_stack);
    g_test_add_func("/python/merge/throw", test_a_frame_that_throw_has_linked);
    return g_test_run();
}
