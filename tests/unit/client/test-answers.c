/*
 * test-answers FILE...        checks that profctl's analysis gives the answers in these files
 * test-answers --report FILE  prints the HTML report of the file's profile, for the JavaScript test
 */
#include <locale.h>

#include "client/analysis/callers.h"
#include "client/analysis/nearest-function.h"
#include "client/analysis/timeline.h"
#include "client/analysis/tree.h"
#include "client/analysis/wait-places.h"
#include "client/filter/view-file.h"
#include "client/model/pattern-spelling.h"
#include "client/model/time-range.h"
#include "client/output/html/report.h"
#include "tests/unit/client/answer-file.h"

static double ms(int64_t ns)
{
    return (double)ns / NS_PER_MS;
}

static void append_function(GString *text, const struct view *view, uint32_t id)
{
    const struct function *function = view_function(view, id);
    g_string_append(text, function_label(function));
    if (*function->module && strcmp(function->module, "app") != 0)
        g_string_append_printf(text, "@%s", function->module);
}

static uint32_t find_function(const struct view *view, const char *written)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t id = 1; id <= view_function_count(view); id++) {
        append_function(g_string_truncate(text, 0), view, id);
        if (strcmp(text->str, written) == 0)
            return id;
    }
    g_error("the profile has no function %s", written);
}

static void append_times(GString *text, const struct view *view, struct function_time time)
{
    append_function(text, view, time.function);
    g_string_append_printf(text, " %g %g %g%s%s\n", ms(time.total_ns), ms(time.self_ns),
                           ms(time.off_cpu_ns), time.colour ? " " : "", colour_name(time.colour));
}

static void answer_summary(GString *text, const struct view *view, const char *)
{
    const struct summary *summary = &view->summary;
    g_string_append_printf(text, "%u %g %g %g\n", (unsigned)summary->samples, ms(summary->cpu_ns),
                           ms(summary->off_cpu_ns), ms(summary->hidden_ns + summary->unfocused_ns));
}

static void answer_functions(GString *text, const struct view *view, const char *)
{
    g_autoptr(GArray) ranked = functions_rank(view);
    for (guint i = 0; i < ranked->len; i++)
        append_times(text, view, g_array_index(ranked, struct function_time, i));
}

static void append_tree(GString *text, const struct view *view, bool inverted)
{
    scoped(tree) tree = tree_new(view, inverted);
    scoped(tree_walk) walk = tree_walk_new(tree, (struct tree_limits){0});
    for (struct tree_row row; tree_walk_next(walk, &row);) {
        g_string_append_printf(text, "%*s", 2 * (int)row.depth, "");
        append_times(text, view,
                     (struct function_time){row.function, row.colour, row.self_ns, row.total_ns,
                                            row.off_cpu_ns});
    }
}

static void answer_tree(GString *text, const struct view *view, const char *)
{
    append_tree(text, view, false);
}

static void answer_inverted(GString *text, const struct view *view, const char *)
{
    append_tree(text, view, true);
}

static void append_neighbours(GString *text, const struct view *view, const char *role,
                              const GArray *neighbours)
{
    for (guint i = 0; i < neighbours->len; i++) {
        const struct neighbour *neighbour = &g_array_index(neighbours, struct neighbour, i);
        append_function(g_string_append(text, role), view, neighbour->function);
        g_string_append_printf(text, " %g %g\n", ms(neighbour->total_ns),
                               ms(neighbour->off_cpu_ns));
    }
}

static void answer_callers(GString *text, const struct view *view, const char *function)
{
    scoped(callers) callers = callers_new(view, find_function(view, function));
    append_neighbours(text, view, "caller ", callers->callers);
    append_neighbours(text, view, "callee ", callers->callees);
}

static void answer_processes(GString *text, const struct view *view, const char *)
{
    scoped(process_tree) tree = process_tree_new(view);
    for (guint i = 0; i < tree->listed->len; i++) {
        const struct process *process = tree->listed->pdata[i];
        g_string_append_printf(text, "%s %u %g %g\n", process->name, process->pid,
                               ms(process->cpu_ns), ms(process->off_cpu_ns));
    }
}

static void answer_timeline(GString *text, const struct view *view, const char *buckets)
{
    scoped(timeline) timeline =
        timeline_new(view, TRACK_PROCESS, g_ascii_strtoull(buckets, NULL, 10));
    for (guint i = 0; i < timeline->tracks->len; i++) {
        const struct track *track = timeline->tracks->pdata[i];
        g_string_append_printf(text, "%s cpu", track->name);
        for (uint32_t j = 0; j < timeline->bucket_count; j++)
            g_string_append_printf(text, " %.0f", 100 * track_bucket(track, j).load);
        if (track->off_cpu_ns)
            g_string_append_printf(text, "\n%s waiting", track->name);
        for (uint32_t j = 0; track->off_cpu_ns && j < timeline->bucket_count; j++)
            g_string_append_printf(text, " %.0f",
                                   100 * ms(track_bucket(track, j).off_cpu_ns) /
                                       ms(timeline->bucket_ns));
        g_string_append_c(text, '\n');
    }
}

static void append_stall(GString *text, const struct view *view, const struct stall *stall)
{
    g_string_append_printf(text, "%s%g at %g in %u",
                           stall->began_earlier || stall->is_ongoing ? ">" : "",
                           ms(stall->length_ns), ms(stall->start_ns - FIXTURE_START_NS),
                           dictionary_thread(view->profile->dictionary, stall->thread)->tid);
}

static void answer_waits(GString *text, const struct view *view, const char *)
{
    scoped(wait_places) ranked = wait_places_new(view);
    for (guint i = 0; i < ranked->places->len; i++) {
        const struct wait_place *place = &g_array_index(ranked->places, struct wait_place, i);
        g_string_append_printf(text, "%s%s ", place->is_idle ? "idle " : "",
                               dictionary_string(view->profile->dictionary, place->group));
        append_function(text, view, place->function);
        g_string_append_printf(text, " %s %g %g %u %u ", wait_reason_name(place->reason),
                               ms(place->total_ns), ms(place->summed_ns), (unsigned)place->count,
                               place->threads);
        if (place->longest.thread)
            append_stall(text, view, &place->longest);
        else
            g_string_append_printf(text, "%g", ms(place->longest.length_ns));
        g_string_append_c(text, '\n');
    }
}

static void answer_stalls(GString *text, const struct view *view, const char *)
{
    g_autoptr(GArray) stalls = stalls_find(view, G_MAXUINT);
    for (guint i = 0; i < stalls->len; i++) {
        const struct stall *stall = &g_array_index(stalls, struct stall, i);
        append_function(text, view, stall->function);
        g_string_append_printf(text, " %s ", wait_reason_name(stall->reason));
        append_stall(text, view, stall);
        g_string_append_c(text, '\n');
    }
}

static void append_path(GString *text, const struct view *view, uint32_t id)
{
    const struct path *path = view_path(view, id);
    if (path->parent) {
        append_path(text, view, path->parent);
        g_string_append_c(text, ';');
    }
    append_function(text, view, path->function);
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* The view has the question's pattern as a highlight. */
static void answer_matches(GString *text, const struct view *view, const char *)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t id = 1; id <= view_path_count(view); id++) {
        if (!view_path_colour(view, id) || view_path_colour(view, view_path(view, id)->parent))
            continue;
        GString *line = g_string_new(NULL);
        append_path(line, view, id);
        g_ptr_array_add(lines, g_string_free(line, FALSE));
    }
    g_ptr_array_sort(lines, compare_lines);
    for (guint i = 0; i < lines->len; i++)
        g_string_append_printf(text, "%s\n", (char *)lines->pdata[i]);
}

static void answer_spell(GString *text, const struct view *view, const char *calls)
{
    /* A name may hold a semicolon, which the file writes as "\;". */
    g_auto(GStrv) names = g_regex_split_simple("(?<!\\\\);", calls, 0, 0);
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (char **name = names; *name; name++) {
        g_autofree char *plain = g_strcompress(*name);
        g_array_append_vals(functions, &(uint32_t){find_function(view, plain)}, 1);
    }
    g_auto(GStrv) patterns = pattern_spell_calls(view, functions);
    for (char **pattern = patterns; *pattern; pattern++)
        g_string_append_printf(text, "%s\n", *pattern);
}

static void answer_patterns(GString *text, const struct view *view, const char *)
{
    for (guint i = 0; i < view->patterns->len; i++) {
        const struct pattern *pattern = view->patterns->pdata[i];
        g_autofree char *spelled = pattern_spell(pattern);
        g_string_append_printf(text, "%s %s\n", pattern_effect_name(pattern->effect), spelled);
    }
}

/* The view has the question's pattern as a highlight. */
static void answer_nearest(GString *text, const struct view *view, const char *)
{
    g_autofree char *list = nearest_steps(view, view->patterns->pdata[0], 0);
    if (list)
        g_string_append_printf(text, "%.*s\n", (int)strcspn(list + 1, "'"), list + 1);
}

static void append_filter(const char *key, const char *value, void *text)
{
    g_string_append_printf(text, "%s = %s\n", key, value ?: "true");
}

static void answer_filters(GString *text, const struct view *view, const char *)
{
    g_string_append_printf(text, "%" G_GINT64_FORMAT " to %" G_GINT64_FORMAT "\n",
                           view->range.since_ns, view->range.until_ns);
    filters_each(view->filters, append_filter, text);
}

static const struct {
    const char *verb;
    void (*answer)(GString *text, const struct view *view, const char *argument);
} verbs[] = {
    {"summary", answer_summary},   {"functions", answer_functions}, {"tree", answer_tree},
    {"inverted", answer_inverted}, {"callers", answer_callers},     {"processes", answer_processes},
    {"timeline", answer_timeline}, {"matches", answer_matches},     {"spell", answer_spell},
    {"patterns", answer_patterns}, {"view-file", answer_filters},   {"nearest", answer_nearest},
    {"waits", answer_waits},       {"stalls", answer_stalls},
};

static bool set_filters(struct filters *filters, const GPtrArray *lines)
{
    for (guint i = 0; i < lines->len; i++) {
        g_auto(GStrv) parts = g_strsplit(lines->pdata[i], " = ", 2);
        if (!filters_set(filters, parts[0], parts[1], 0, NULL))
            return false;
    }
    return true;
}

/* Returns NULL if the filters are refused. */
static struct view *make_view(const struct profile *profile, const struct filters *filters)
{
    struct range range = {profile->since_ns, profile->until_ns};
    g_assert_true(time_range_resolve(filters, range, profile, &range, NULL));
    return view_new(profile, filters, range, NULL);
}

static char *ask(const struct answer_file *file, const struct question *question)
{
    g_auto(GStrv) words = g_strsplit(question->text, " ", 2);
    scoped(filters) filters = filters_new();
    bool is_valid =
        set_filters(filters, file->made_with) && set_filters(filters, question->filters);
    if (strcmp(words[0], "matches") == 0 || strcmp(words[0], "nearest") == 0)
        is_valid &= filters_set(filters, "highlight", words[1], 0, NULL);
    scoped(view) view = is_valid ? make_view(file->fixture->profile, filters) : NULL;
    if (!view)
        return g_strdup("refused\n");
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++) {
        if (strcmp(words[0], verbs[i].verb) != 0)
            continue;
        GString *text = g_string_new(NULL);
        verbs[i].answer(text, view, words[1]);
        return g_string_free(text, FALSE);
    }
    g_error("%s is not a question", words[0]);
}

/* Only the page writes these view files. profctl must read one as the question's own filters. */
static char *expected_answer(const struct answer_file *file, const struct question *question)
{
    if (strcmp(question->text, "view-file") != 0)
        return g_strdup(question->answer->str);
    scoped(filters) filters = filters_new();
    g_assert_true(view_file_parse(filters, question->answer->str, question->answer->len, 0, NULL));
    scoped(view) view = make_view(file->fixture->profile, filters);
    GString *text = g_string_new(NULL);
    answer_filters(text, view, NULL);
    return g_string_free(text, FALSE);
}

static void test_file(const void *path)
{
    scoped(answer_file) file = answer_file_read(path);
    g_assert_cmpuint(file->questions->len, >, 0);
    for (guint i = 0; i < file->questions->len; i++) {
        const struct question *question = file->questions->pdata[i];
        g_autofree char *actual = ask(file, question);
        g_autofree char *expected = expected_answer(file, question);
        if (strcmp(actual, expected) == 0)
            continue;
        g_printerr("%s:%u: %s\nexpected:\n%.2000sgot:\n%.2000s\n", (const char *)path,
                   question->line, question->text, expected, actual);
        g_test_fail();
    }
}

static int print_report(const char *path)
{
    scoped(answer_file) file = answer_file_read(path);
    g_assert_true(set_filters(file->fixture->filters, file->made_with));
    report_write(stdout, fixture_view(file->fixture), NULL);
    return 0;
}

int main(int argc, char **argv)
{
    /* The locale decides what one character is in a glob. */
    g_assert_nonnull(setlocale(LC_CTYPE, "C.UTF-8"));
    if (argc == 3 && strcmp(argv[1], "--report") == 0)
        return print_report(argv[2]);
    g_test_init(&argc, &argv, NULL);
    for (int i = 1; i < argc; i++) {
        g_autofree char *base = g_path_get_basename(argv[i]);
        g_autofree char *name = g_strconcat("/answers/", base, NULL);
        g_test_add_data_func(name, argv[i], test_file);
    }
    return g_test_run();
}
