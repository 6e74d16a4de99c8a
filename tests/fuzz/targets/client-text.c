/* Fuzzes the parsers of profctl's arguments: durations, times, ranges, patterns and view files, and
 * the names of containers. The first byte chooses the parser. */
#include <string.h>

#include "client/filter/name-spellings.h"
#include "client/filter/nearest-word.h"
#include "client/filter/range-spec.h"
#include "client/filter/standard-library.h"
#include "client/filter/view-file.h"
#include "client/model/container-names.h"
#include "client/push/series-key.h"
#include "common/container-id.h"
#include "tests/fuzz/support/target.h"

#define CENTURY_NS (INT64_C(36525) * 86400 * NS_PER_S)

static void check_duration(const char *text)
{
    g_autoptr(GError) error = NULL;
    int64_t duration_ns = -1;
    if (duration_parse(text, &duration_ns, &error))
        g_assert_true(duration_ns >= 0 && duration_ns <= CENTURY_NS);
    else
        g_assert_nonnull(error);
}

static void check_time_spec(const char *text)
{
    static const struct range ranges[] = {
        {0, 0}, {FUZZ_EPOCH_NS, FUZZ_NOW_NS}, {0, INT64_MAX - 1}, {INT64_MAX - 2, INT64_MAX - 1}};
    g_autoptr(GError) error = NULL;
    scoped(time_spec) spec = time_spec_parse(text, FUZZ_NOW_NS, &error);
    g_assert_true(!spec != !error);
    for (size_t i = 0; spec && !spec->name && i < G_N_ELEMENTS(ranges); i++) {
        int64_t unix_ns = -1;
        g_autoptr(GError) refusal = NULL;
        g_assert_true(time_spec_resolve(spec, ranges[i], &unix_ns, &refusal) ? unix_ns >= 0
                                                                             : refusal != NULL);
        if (time_spec_recurs(spec))
            g_assert_cmpint(calendar_time_next(&spec->calendar, ranges[i].until_ns), >,
                            ranges[i].until_ns);
    }
}

static void check_range_spec(const char *text)
{
    g_autoptr(GError) error = NULL;
    scoped(range_spec) spec = range_spec_parse(text, FUZZ_NOW_NS, &error);
    g_assert_true(!spec != !error);
    g_assert_true(!spec || strstr(text, ".."));
}

/* Saved files store a pattern as text. That text must parse to the same pattern. */
static void check_pattern(const char *text)
{
    static const struct function functions[] = {
        {.name = "shop::Order<int>::total",
         .module = "app",
         .signature = "(std::vector<int, A<int> > const&) const",
         .file = "/src/order.cc",
         .line = 7},
        {.name = "read", .module = "[kernel]", .kind = FUNCTION_KERNEL},
        {.name = "app", .module = "", .kind = FUNCTION_PROCESS}};
    for (enum pattern_effect effect = PATTERN_COLLAPSE; effect <= PATTERN_HIGHLIGHT; effect++) {
        g_autoptr(GPtrArray) patterns = patterns_new();
        if (!patterns_add(patterns, effect, text, NULL))
            continue;
        const struct pattern *pattern = patterns->pdata[0];
        for (guint step = 0; step < pattern->step_count; step++)
            for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
                pattern_step_fit(pattern, step, &functions[i]);
        /* The text stands for a profiled program's names too. */
        const struct function named = {.name = text, .module = "app"};
        pattern_step_fit(pattern, 0, &named);
        function_is_standard(&named);
        g_strfreev(name_spellings(text));
        g_autofree char *plain = name_without_templates(text);
        g_assert_cmpuint(word_distance(text, plain), ==, word_distance(plain, text));
        g_autofree char *spelling = pattern_spell(pattern);
        g_assert_true(patterns_add(patterns, effect, spelling, NULL));
        g_assert_cmpuint(patterns->len, ==, 1);
    }
}

/* A file that --save-view writes must give the same filters when --view reads it. */
static void check_view_file(const char *text)
{
    scoped(filters) filters = filters_new();
    if (!view_file_parse(filters, text, strlen(text), FUZZ_NOW_NS, NULL))
        return;
    g_autofree char *saved = view_file_format(filters);
    scoped(filters) reread = filters_new();
    g_autoptr(GError) error = NULL;
    view_file_parse(reread, saved, strlen(saved), FUZZ_NOW_NS, &error);
    g_assert_no_error(error);
    g_autofree char *saved_again = view_file_format(reread);
    g_assert_cmpstr(saved_again, ==, saved);
}

/* Each line is a container's id, a tab and a host name. No two containers may get one name, and
 * --container must take each name. */
static void check_containers(const char *text)
{
    scoped(dictionary) dictionary = dictionary_new();
    g_auto(GStrv) lines = g_strsplit(text, "\n", 8);
    for (char **line = lines; *line; line++) {
        char *tab = strchr(*line, '\t');
        if (!tab || tab == *line)
            continue;
        *tab = '\0';
        /* The daemon tags any id that a user may have chosen. */
        g_autofree char *id = container_id_with_tag(*line, *line, strlen(*line));
        struct process_entry process = {.container = dictionary_add_string(dictionary, id),
                                        .host_name = dictionary_add_string(dictionary, tab + 1)};
        series_key_of(dictionary, dictionary_add_process(dictionary, &process), 0);
    }
    g_autofree uint32_t *names = container_names_new(dictionary);
    for (uint32_t id = dictionary_count(dictionary, ENTRY_PROCESS); id > 0; id--) {
        scoped(selection) selection = selection_new();
        g_ptr_array_add(selection->containers, g_strdup(dictionary_string(dictionary, names[id])));
        g_assert_true(selection_has_process(selection, dictionary, id));
        for (uint32_t other = 1; other < id; other++)
            g_assert_true((names[id] == names[other]) ==
                          (dictionary_process(dictionary, id)->container ==
                           dictionary_process(dictionary, other)->container));
    }
}

static const struct {
    void (*check)(const char *text);
    const char *seeds; /* separated by '|' */
} parsers[] = {
    {check_duration, "250ms|1.5m|1h30m|2 hours|7|3d 4us|1:30:00|P1DT2M|1,5 h and 2 s"},
    {check_time_spec,
     "now|5m|5 minutes ago|-1h|+1.250s|14:03|14:03:20.250|2:30pm|yesterday 09:00|"
     "2023-03-26 02:30|2023-11-14T22:13:20.5+01:00|@1700000000.5|mark:deploy|"
     "load:libc*|start:cc1|Sun 2026-03-01 14:00:00 CET; 2h ago|Feb 29 24:00|"
     "[01/Mar/2026:14:00:00 -0500]|Mon 2pm Europe/Berlin|1700000000123|25/12/2026"},
    {check_pattern, "main;work*=red|module:app|read_[k]|app:shop::*|operator==<int>|[kernel]"},
    {check_view_file, "[view]\nversion = 1\nsince = 5m # ago\nuntil = mark:a\npid = 1, 2\ntid=3|"
                      "hide = \"a\\tb\\303\"\nhighlight = 'a;b=blue'\r\n--focus = {closure#0}|"
                      "process = a*\nunit = b\nregion = c\nslower_than = 1ms\n"
                      "include-suspended = on"},
    {check_range_spec, "1h..mark:v1.2|mark:a..b..|..14:03:20.250|1.5m .. +2s|../a.profd"},
    {check_containers,
     "a\tweb\nb\tweb\nweb\t\na\told|0123456789abcdef\tshop-7d9f8b6c5d-x2k4p\n[host]\t"},
};

static void run(struct input input)
{
    size_t chosen = TAKE(&input, uint8_t) % G_N_ELEMENTS(parsers);
    g_autofree char *text = input_text(input);
    parsers[chosen].check(text);
}

static void seed(GPtrArray *seeds)
{
    for (size_t i = 0; i < G_N_ELEMENTS(parsers); i++) {
        g_auto(GStrv) texts = g_strsplit(parsers[i].seeds, "|", -1);
        for (char **text = texts; *text; text++)
            seed_add_text(seeds, i, *text);
    }
}

const struct target target = {.run = run, .seed = seed};
