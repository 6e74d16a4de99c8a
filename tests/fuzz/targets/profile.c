/* Fuzzes profctl's path from a stream's Records, through a profile and its filters, to one of the
 * outputs. Times must add up, text must not contain terminal control sequences, JSON must parse,
 * and a saved file must read back. */
#include <json.h>
#include <string.h>

#include "client/cli/export-format.h"
#include "client/filter/view-file.h"
#include "client/model/time-range.h"
#include "client/model/view-samples.h"
#include "client/output/json/functions-json.h"
#include "client/output/json/processes-json.h"
#include "client/output/json/regions-json.h"
#include "client/output/json/timeline-json.h"
#include "client/output/json/tree-json.h"
#include "client/output/text/functions-text.h"
#include "client/output/text/processes-text.h"
#include "client/output/text/regions-text.h"
#include "client/output/text/summary-text.h"
#include "client/output/text/timeline-text.h"
#include "client/output/text/tree-text.h"
#include "client/present/escape.h"
#include "common/stream/stream-file.h"
#include "tests/fuzz/support/streams.h"

struct question {
    uint8_t answer;
    uint8_t filters;
    uint8_t variant; /* chooses the output's options */
    uint8_t columns;
};

static const char *const filter_choices[] = {
    "[view]",
    "focus = main;work\nhighlight = *",
    "hide = idle\ncollapse = module:app\ninclude-suspended = yes",
    "region = *\nslower-than = 1ms",
    "since = mark:frame",
    "since = start:app\nuntil = load:app",
    "since = +1500ms\nuntil = 11s",
    "process = a*\nunit = shop\ntid = 11",
};

static struct time_axis axis_of(const struct view *view, struct range range, unsigned variant)
{
    return (struct time_axis){range, variant & 1, view->profile->since_ns};
}

/* Each show function prints text if `terminal` is set, and JSON otherwise. */
static void show_tree(FILE *file, const struct terminal *terminal, const struct view *view,
                      unsigned variant)
{
    struct tree_limits limits = {.depth = variant & 2 ? 3 : 0, .min_percent = -1};
    if (!terminal)
        tree_json_print(file, view, "input", variant & 1, limits);
    else if (view->summary.samples)
        tree_text_print(terminal, view, variant & 1, limits);
}

static void show_functions(FILE *file, const struct terminal *terminal, const struct view *view,
                           unsigned variant)
{
    double min_percent = variant & 1 ? 10 : -1;
    if (!terminal)
        functions_json_print(file, view, "input", min_percent);
    else if (view->summary.samples)
        functions_text_print(terminal, view, min_percent);
}

static void show_timeline(FILE *file, const struct terminal *terminal, const struct view *view,
                          unsigned variant)
{
    enum track_kind kind = variant / 2 % (TRACK_NAME + 1);
    scoped(timeline) timeline =
        timeline_new(view, kind, terminal ? timeline_text_bucket_count(terminal) : 10);
    struct time_axis axis = axis_of(view, timeline->range, variant);
    if (!terminal)
        timeline_json_print(file, view, "input", timeline, -1);
    else if (timeline->tracks->len || timeline->marks->len)
        timeline_text_print(terminal, view, timeline, &axis, -1);
}

static void show_processes(FILE *file, const struct terminal *terminal, const struct view *view,
                           unsigned variant)
{
    scoped(process_tree) process_tree = process_tree_new(view);
    struct time_axis axis = axis_of(view, view->range, variant);
    if (!terminal)
        processes_json_print(file, view, "input", process_tree);
    else if (process_tree->listed->len)
        processes_text_print(terminal, process_tree, &axis, variant & 2);
}

static void show_regions(FILE *file, const struct terminal *terminal, const struct view *view,
                         unsigned variant)
{
    scoped(regions) regions = regions_new(view);
    struct time_axis axis = axis_of(view, view->range, variant);
    if (!terminal)
        regions_json_print(file, view, "input", regions);
    else if (regions->groups->len)
        regions_text_print(terminal, view, regions, &axis, FUZZ_NOW_NS);
}

static void (*const shows[])(FILE *, const struct terminal *, const struct view *, unsigned) = {
    show_tree, show_functions, show_timeline, show_processes, show_regions};
static const char *const formats[] = {"profd", "folded", "pprof", "firefox", "html"};
#define ANSWER_COUNT (2 * G_N_ELEMENTS(shows) + G_N_ELEMENTS(formats))

static void check_text(const char *text, size_t size)
{
    g_assert_true(g_utf8_validate_len(text, size, NULL));
    for (const char *at = text; *at; at = g_utf8_next_char(at))
        g_assert_true(*at == '\n' || !escape_is_needed(g_utf8_get_char(at)));
}

static void check_json(const char *text, size_t size)
{
    g_assert_true(g_utf8_validate_len(text, size, NULL));
    struct json_tokener *tokener = json_tokener_new_ex((int)size / 2 + 2);
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    struct json_object *document = json_tokener_parse_ex(tokener, text, (int)size + 1);
    g_assert_nonnull(document);
    json_object_put(document);
    json_tokener_free(tokener);
}

static void check_saved(const struct view *view, const char *bytes, size_t size)
{
    scoped_fd int fd = memory_file(bytes, size);
    scoped(file_reader) reader = file_reader_new(fd);
    scoped(profile) saved = profile_new();
    g_autoptr(GError) error = NULL;
    for (const Profd__Record *record; !error && (record = file_reader_next(reader, &error));)
        profile_add_record(saved, record, &error);
    g_assert_no_error(error);
    g_assert_true(saved->ended == view->profile->ended);
    g_assert_cmpint(saved->extent, ==, view->profile->extent);
    g_assert_cmpuint(saved->totals.samples, >=, view->summary.samples);
    g_assert_cmpint(saved->totals.cpu_ns, >=, view->summary.cpu_ns);
}

static void check_answer(const struct view *view, struct question question)
{
    g_autofree char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    struct terminal terminal = {
        .file = file, .columns = question.columns, .unicode = question.columns & 1};
    size_t answer = question.answer % ANSWER_COUNT;
    if (answer >= 2 * G_N_ELEMENTS(shows)) {
        const struct export_format *format =
            export_format_by_name(formats[answer - 2 * G_N_ELEMENTS(shows)], NULL);
        if (format->write)
            format->write(file, view);
        else
            format->write_with_source(file, view, view->profile->batch->sources);
        fclose(file);
        if (g_str_equal(format->name, "profd"))
            check_saved(view, text, size);
        return;
    }
    bool is_text = answer & 1;
    if (is_text)
        summary_text_print(&terminal, view, "input");
    shows[answer / 2](file, is_text ? &terminal : NULL, view, question.variant);
    fclose(file);
    (is_text ? check_text : check_json)(text, size);
}

static void check_sums(const struct view *view)
{
    g_assert_cmpint(view_path(view, 0)->total_ns, ==,
                    view->summary.cpu_ns + view->summary.off_cpu_ns);
    for (uint32_t id = 0; id <= view_path_count(view); id++) {
        const struct path *path = view_path(view, id);
        int64_t total_ns = path->self_ns;
        for (uint32_t child = path->first_child; child;
             child = view_path(view, child)->next_sibling)
            total_ns += view_path(view, child)->total_ns;
        g_assert_cmpint(path->self_ns, >=, 0);
        g_assert_cmpint(path->total_ns, ==, total_ns);
        g_assert_cmpint(path->off_cpu_ns, <=, total_ns);
    }
    uint64_t shown = 0;
    int64_t shown_ns = 0;
    for (struct sample_cursor at = {0}; view_next_sample(view, &at); shown++) {
        const uint32_t *folded = view->sample_filter->folded_stacks;
        g_assert_cmpuint(view_stack(view, at.stack)->stack, ==,
                         folded ? folded[at.sample.stack] : at.sample.stack);
        shown_ns += at.sample.weight_ns;
    }
    g_assert_cmpint(shown_ns, ==, view_path(view, 0)->total_ns);
    g_assert_cmpuint(shown, ==, view->summary.samples);
}

static void run(struct input input)
{
    struct question question = TAKE(&input, struct question);
    scoped(framing) framing = framing_new(&profd__record__descriptor, RECORD_MAX_BYTES);
    framing_feed(framing, input.bytes, input.size);
    scoped(profile) profile = profile_new();
    profile->from_file = true;
    const Profd__Record *record;
    while ((record = framing_next(framing, NULL)) && profile_add_record(profile, record, NULL))
        continue;
    if (!profile->started)
        return;

    scoped(filters) filters = filters_new();
    const char *choice = filter_choices[question.filters % G_N_ELEMENTS(filter_choices)];
    g_assert_true(view_file_parse(filters, choice, strlen(choice), FUZZ_NOW_NS, NULL));
    g_autoptr(GError) error = NULL;
    struct range range = {profile->since_ns, profile->until_ns};
    if (!time_range_resolve(filters, range, profile, &range, &error))
        return;
    scoped(view) view = view_new(profile, filters, range, &error);
    g_assert_no_error(error);
    check_sums(view);
    check_answer(view, question);
}

static void seed(GPtrArray *seeds)
{
    streams_seed(seeds, sizeof(struct question));
    for (size_t i = 0; i < 3 * ANSWER_COUNT * STORY_SEED_COUNT; i++) {
        const GByteArray *story = seeds->pdata[i % STORY_SEED_COUNT];
        size_t turn = i / STORY_SEED_COUNT;
        size_t round = turn / ANSWER_COUNT;
        struct question question = {turn, round == 1 ? i : 0, round * 2 + i % 2, 40 + i};
        memcpy(seed_add(seeds, story->data, story->len)->data, &question, sizeof question);
    }
}

const struct target target = {run, seed, &profd__record__descriptor, sizeof(struct question)};
