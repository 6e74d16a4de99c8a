/* Fuzzes profctl's path from a stream's Records, through a profile and its filters, to one of the
 * outputs. Times must add up, text must not contain terminal control sequences, JSON must parse,
 * and a saved file must read back. */
#include <json.h>
#include <string.h>

#include "client/analysis/consumers.h"
#include "client/analysis/diff-causes.h"
#include "client/cli/export-format.h"
#include "client/filter/view-file.h"
#include "client/model/runtimes.h"
#include "client/model/time-range.h"
#include "client/model/view-samples.h"
#include "client/output/json/diff-json.h"
#include "client/output/json/functions-json.h"
#include "client/output/json/processes-json.h"
#include "client/output/json/regions-json.h"
#include "client/output/json/timeline-json.h"
#include "client/output/json/tree-json.h"
#include "client/output/json/waits-json.h"
#include "client/output/text/diff-text.h"
#include "client/output/text/functions-text.h"
#include "client/output/text/processes-text.h"
#include "client/output/text/regions-text.h"
#include "client/output/text/summary-text.h"
#include "client/output/text/timeline-text.h"
#include "client/output/text/tree-text.h"
#include "client/output/text/waits-text.h"
#include "client/present/escape.h"
#include "client/present/pattern-warning.h"
#include "common/stream/stream-file.h"
#include "tests/fuzz/support/streams.h"

struct question {
    uint8_t answer;
    uint8_t filters; /* the remainder by their count chooses filters, and the quotient a grouping */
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
    "container = *\ncgroup = system.slice\nprocess = app.py",
    "skip = work\ncollapse = idle\nno-inline = yes\nfocus = main\nhide = wrok",
    "no-inline = yes\nhide = parse(int)",
    "skip = @system\nskip = main;*\nhighlight = *",
    "show-runtime = yes\nhighlight = <module>;price",
    "no-idle = yes",
    "reason = lock,other\nsince = +1500ms",
};

static struct time_axis axis_of(const struct view *view, struct range range, unsigned variant)
{
    return (struct time_axis){range, variant & 1, view->profile->since_ns};
}

/* Each show function prints text if `terminal` is set, and JSON otherwise. */
static void show_tree(FILE *file, const struct terminal *terminal, const struct view *view,
                      unsigned variant)
{
    struct tree_limits limits = {.depth = variant & 4 ? 1 : variant & 2 ? 3 : 0, .min_percent = -1};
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
    if (kind == TRACK_NAME && grouping_needs_threads(view->filters->by))
        kind = TRACK_GROUP;
    scoped(timeline) timeline =
        timeline_new(view, kind, terminal ? timeline_text_bucket_count(terminal, view) : 10);
    timeline_text_find_stalls(timeline, view);
    struct time_axis axis = axis_of(view, timeline->range, variant);
    if (!terminal)
        timeline_json_print(file, view, "input", timeline, -1);
    else if (timeline->tracks->len || timeline->marks->len)
        timeline_text_print(
            terminal, view, timeline, &axis,
            (struct timeline_text_options){.min_percent = -1, .now_ns = FUZZ_NOW_NS});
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

static void show_waits(FILE *file, const struct terminal *terminal, const struct view *view,
                       unsigned variant)
{
    scoped(wait_places) places = wait_places_new(view);
    struct waits_layout layout = {axis_of(view, view->range, variant), FUZZ_NOW_NS, -1,
                                  variant & 2};
    if (terminal)
        waits_text_print(terminal, view, places, &layout);
    else
        waits_json_print(file, view, "input", places, -1);
}

/* Compares the view with its own first half. */
static void show_diff(FILE *file, const struct terminal *terminal, const struct view *view,
                      unsigned variant)
{
    struct range half = view->range;
    half.until_ns -= (half.until_ns - half.since_ns) / 2;
    scoped(view) old = view_new(view->profile, view->filters, half, NULL);
    scoped(view_labels) old_labels = view_labels_new(old, LABELS_WITH_STACKS);
    scoped(view_labels) new_labels = view_labels_new(view, LABELS_WITH_STACKS);
    scoped(diff) diff = diff_new(old, view, variant & 1 ? PER_RUN : PER_SECOND);
    struct diff_causes found =
        diff_causes_find(diff, (struct view_labels *const[]){old_labels, new_labels});
    g_assert_true(found.count || found.verdict == DIFF_UNCHANGED || found.verdict == DIFF_SPREAD);
    const char *const origins[] = {"old", "new"};
    if (terminal)
        diff_text_print(terminal, diff, &found, origins, -1);
    else
        diff_json_print(file, diff, &found, origins, -1, -1);
}

static void (*const shows[])(FILE *, const struct terminal *, const struct view *, unsigned) = {
    show_tree, show_functions, show_timeline, show_processes, show_regions, show_waits, show_diff};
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
        const struct runtime_folding *folding = view->sample_filter->folding;
        g_assert_cmpuint(view_stack(view, at.stack)->stack, ==,
                         folding ? folding->stacks[at.sample.stack] : at.sample.stack);
        shown_ns += at.sample.weight_ns;
    }
    g_assert_cmpint(shown_ns, ==, view_path(view, 0)->total_ns);
    g_assert_cmpuint(shown, ==, view->summary.samples);
}

/* A folded stack has the same frames in the same order, except for a runtime's own. */
static void check_folded_stack(const struct dictionary *dictionary, uint32_t whole, uint32_t folded)
{
    for (; whole; whole = dictionary_stack(dictionary, whole)->parent) {
        uint32_t location = dictionary_stack(dictionary, whole)->location;
        const struct module_entry *module =
            dictionary_module(dictionary, dictionary_location(dictionary, location)->module);
        if (module->kind != MODULE_SCRIPT &&
            (module->language || runtime_role(dictionary, module, "") == ROLE_RUNTIME))
            continue;
        while (folded && dictionary_stack(dictionary, folded)->location != location)
            folded = dictionary_stack(dictionary, folded)->parent;
        g_assert_cmpuint(folded, !=, 0);
        folded = dictionary_stack(dictionary, folded)->parent;
    }
}

static void check_scripts(const struct view *view)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    for (struct sample_cursor at = {0}; view_next_sample(view, &at);)
        check_folded_stack(dictionary, at.sample.stack, view_stack(view, at.stack)->stack);
    g_assert_cmpuint(summary_all_languages(view->summary.interpreted_incomplete).samples, <=,
                     view->summary.samples);
    g_assert_cmpuint(summary_all_languages(view->summary.interpreted_unread).samples, <=,
                     view->summary.samples);

    /* `top` folds one dictionary again and again. */
    uint32_t stacks = dictionary_count(dictionary, ENTRY_STACK);
    scoped(view) again = view_new(view->profile, view->filters, view->range, NULL);
    g_assert_cmpuint(dictionary_count(dictionary, ENTRY_STACK), ==, stacks);
    g_assert_cmpuint(view_path_count(again), ==, view_path_count(view));
    scoped(diff) diff = diff_new(view, again, PER_RUN);
    g_assert_cmpint(change_ns(&diff->whole), ==, 0);
}

/* Whatever is skipped or collapsed, a stack's frames are those of its path. */
static void check_frames(const struct view *view)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    for (uint32_t id = 1; id <= view_stack_count(view); id++) {
        uint32_t path = view_stack(view, id)->path;
        view_stack_frames(view, view_stack(view, id), frames);
        for (guint i = frames->len; i-- > 0; path = view_path(view, path)->parent)
            g_assert_cmpuint(g_array_index(frames, struct frame, i).function, ==,
                             view_path(view, path)->function);
        g_assert_cmpuint(path, ==, 0);
    }
}

/* The rows of `top` that say who is busy hold all the time. */
static void check_consumers(const struct view *view)
{
    g_autoptr(GArray) consumers = consumers_rank(view);
    int64_t cpu_ns = 0;
    for (guint i = 0; i < consumers->len; i++)
        cpu_ns += g_array_index(consumers, struct consumer, i).cpu_ns;
    g_assert_cmpint(cpu_ns, ==, view->summary.cpu_ns);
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
    filters->by = question.filters / G_N_ELEMENTS(filter_choices) % GROUPING_COUNT;
    filters->rows = question.variant / 2 % (ROWS_OF_FILES + 1);
    filters->sorts_by_total = question.variant & 8;
    g_autoptr(GError) error = NULL;
    struct range range = {profile->since_ns, profile->until_ns};
    if (!time_range_resolve(filters, range, profile, &range, &error))
        return;
    scoped(view) view = view_new(profile, filters, range, &error);
    g_assert_no_error(error);
    check_sums(view);
    check_scripts(view);
    check_frames(view);
    check_consumers(view);
    for (guint i = 0; i < view->patterns->len; i++)
        g_free(pattern_warning(view, i, "input"));
    check_answer(view, question);
}

struct seed_frame {
    const char *name;
    const char *path;
    enum module_kind kind;
    uint32_t line;
    uint32_t line_count;
    const char *unread_reason;
    const char *signature;
    bool is_inlined; /* into the frame before it */
};

static const struct seed_frame python_frames[] = {
    {"_start", "/bin/python3", MODULE_FILE, 0, 0, NULL, NULL, false},
    {"Py_RunMain", "/bin/python3", MODULE_FILE, 0, 0, NULL, NULL, false},
    {"<module>", "/a/app.py", MODULE_SCRIPT, 1, 0, NULL, NULL, false},
    {"price", "/a/app.py", MODULE_SCRIPT, 2, 2, NULL, NULL, false},
    {"gc_collect", "/bin/python3", MODULE_FILE, 0, 0, NULL, NULL, false},
    {"gc_collect_main", "/bin/python3", MODULE_FILE, 0, 0, NULL, NULL, false},
    {"<module>", "/b/app.py", MODULE_SCRIPT, 1, 0, NULL, NULL, false},
    {"[python: unnamed]", "[python]", MODULE_SCRIPT, 0, 0, NULL, NULL, false},
    {"PyEval", "/bin/game", MODULE_FILE, 0, 0, NULL, NULL, false},
    {"f.<locals>.<lambda>", "<string>", MODULE_SCRIPT, 1, 1, NULL, NULL, false},
    {"f.<locals>.<lambda>", "<string>", MODULE_SCRIPT, 2, 1, NULL, NULL, false},
    {"eval", "/bin/python4", MODULE_FILE, 0, 0, "it is too \x1b new", NULL, false},
};

static const struct seed_frame java_frames[] = {
    {.name = "JavaMain", .path = "/lib/libjli.so", .kind = MODULE_FILE},
    {.name = "JavaCalls::call", .path = "/lib/libjvm.so", .kind = MODULE_FILE},
    {.name = "call stub", .path = "[java]", .kind = MODULE_ANONYMOUS},
    {"a.b.Order.parse", "a/b/Order.java", MODULE_SCRIPT, 1, 2, NULL, "(int)", false},
    {"a.b.Order.parse", "a/b/Order.java", MODULE_SCRIPT, 1, 1, NULL, "(Map$Entry)", false},
    {"a.c.Order.<init>", "a/c/Order.java", MODULE_SCRIPT, 2, 0, NULL, "()", true},
    {.name = "[java: virtual thread]", .path = "[java]", .kind = MODULE_SCRIPT},
    {.name = "a.b.Order$$Lambda.run", .path = "<generated>", .kind = MODULE_SCRIPT},
    {.name = "Compile::Compile", .path = "/lib/libjvm.so", .kind = MODULE_FILE},
    {.path = "/jit", .kind = MODULE_ANONYMOUS, .unread_reason = "it is JDK 8"},
};

static const struct seed_frame javascript_frames[] = {
    {.name = "node::Start", .path = "/bin/node", .kind = MODULE_FILE},
    {"(anonymous)", "node:internal/main", MODULE_SCRIPT, 1, 0, NULL, NULL, false},
    {"(anonymous)", "/a/app.js", MODULE_SCRIPT, 1, 0, NULL, NULL, false},
    {"(anonymous)", "/a/app.js", MODULE_SCRIPT, 2, 1, NULL, NULL, true},
    {.name = "Builtins_ArrayMap", .path = "/bin/node", .kind = MODULE_FILE},
    {.name = "deflate", .path = "/bin/node", .kind = MODULE_FILE},
    {.name = "Builtins_ArrayMap", .path = "/bin/node", .kind = MODULE_FILE},
    {.name = "[javascript: unnamed]", .path = "[javascript]", .kind = MODULE_SCRIPT},
    {.name = "v8::internal::Scavenger::Process", .path = "/bin/node", .kind = MODULE_FILE},
    {.name = "Perl_runops", .path = "/lib/libperl.so.5", .kind = MODULE_FILE},
};

/* Adds the frame's function, and a script's source. */
static struct source_frame add_seed_frame(struct fixture *fixture, const struct seed_frame *frame,
                                          enum language language)
{
    struct dictionary *dictionary = fixture->sent_dictionary;
    struct module_entry module = {
        .file_id = *frame->path == '[' ? FILE_ID_PLACEHOLDER : 0,
        .kind = frame->kind,
        .path = dictionary_add_string(dictionary, frame->path),
        .language = language,
        .unread_reason = dictionary_add_string(dictionary, frame->unread_reason),
    };
    struct function_entry function = {
        .module = dictionary_add_module(dictionary, &module),
        .name = dictionary_add_string(dictionary, frame->name),
        .file = frame->line ? module.path : 0,
        .line = frame->line,
        .line_count = frame->line_count,
        .signature = dictionary_add_string(dictionary, frame->signature),
    };
    struct source_frame source = {dictionary_add_function(dictionary, &function), function.file,
                                  frame->line};
    if (function.file) {
        struct source_text text = {g_bytes_new_static("a\nb\nc\n", 6), function.module,
                                   function.file, 1, false};
        g_array_append_val(fixture->sent->sources, text);
    }
    return source;
}

/* Returns a stream with a sample for each prefix of the frames. */
static GByteArray *script_stream_new(const struct seed_frame *frames, size_t count,
                                     enum language language)
{
    GByteArray *stream = g_byte_array_new();
    Profd__Header header = PROFD__HEADER__INIT;
    header.version = STREAM_VERSION;
    header.epoch_ns = FUZZ_EPOCH_NS;
    framing_append_header(stream, &header);

    scoped(fixture) fixture = fixture_new();
    uint32_t thread = fixture_add_thread(fixture, "app", 0);
    uint32_t stack = 0;
    struct dictionary *dictionary = fixture->sent_dictionary;
    for (size_t i = 0; i < count; i++) {
        struct source_frame sources[2] = {add_seed_frame(fixture, &frames[i], language)};
        bool has_inlined = i + 1 < count && frames[i + 1].is_inlined;
        if (has_inlined)
            sources[1] = add_seed_frame(fixture, &frames[++i], language);
        uint32_t module = dictionary_function(dictionary, sources->function)->module;
        uint32_t location = dictionary_add_location(dictionary, module, i);
        dictionary_name_location(dictionary, location, sources, 1 + has_inlined);
        stack = dictionary_add_stack(dictionary, stack, location);
        struct sample sample = {STORY_SINCE_NS, NS_PER_MS, thread, stack, 0, 0};
        g_array_append_val(fixture->sent->samples, sample);
    }
    fixture_write(fixture);
    return g_byte_array_append(stream, fixture->bytes->data, fixture->bytes->len);
}

static void seed_scripts(GPtrArray *seeds, const struct seed_frame *frames, size_t count,
                         enum language language)
{
    g_autoptr(GByteArray) stream = script_stream_new(frames, count, language);
    for (size_t i = 0; i < 3 * ANSWER_COUNT; i++) {
        struct question question = {i / 3, i % 3 ? G_N_ELEMENTS(filter_choices) - i % 3 : 0, 0,
                                    41 + i};
        g_byte_array_append(seed_add(seeds, &question, sizeof question), stream->data, stream->len);
    }
}

/* Asks for each answer under each grouping, of the story that has hostile names. */
static void seed_groupings(GPtrArray *seeds)
{
    const GByteArray *story = seeds->pdata[STORY_SEED_COUNT - 1];
    for (size_t i = 0; i < ANSWER_COUNT * GROUPING_COUNT; i++) {
        struct question question = {i % ANSWER_COUNT,
                                    i / ANSWER_COUNT * G_N_ELEMENTS(filter_choices), i, 61 + i};
        memcpy(seed_add(seeds, story->data, story->len)->data, &question, sizeof question);
    }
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
    seed_groupings(seeds);
    seed_scripts(seeds, python_frames, G_N_ELEMENTS(python_frames), LANGUAGE_PYTHON);
    seed_scripts(seeds, java_frames, G_N_ELEMENTS(java_frames), LANGUAGE_JAVA);
    seed_scripts(seeds, javascript_frames, G_N_ELEMENTS(javascript_frames), LANGUAGE_JAVASCRIPT);
}

const struct target target = {run, seed, &profd__record__descriptor, sizeof(struct question)};
