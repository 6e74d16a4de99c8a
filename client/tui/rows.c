#include "client/tui/rows.h"

#include "client/analysis/callers.h"
#include "client/output/text/source-text.h"
#include "client/present/escape.h"
#include "client/present/pattern-warning.h"
#include "client/present/view-description.h"
#include "client/tui/busy.h"
#include "client/tui/stall-rows.h"
#include "client/tui/tree-rows.h"
#include "client/tui/wait-rows.h"

/* These are passed as `parent_key`, so that a function that is both a caller and a callee gets a
 * different key for each of its two rows. */
enum {
    KEY_CALLER = 1,
    KEY_CALLEE
};

struct row *rows_add(struct explorer *explorer, struct row row)
{
    return explorer_row(explorer, (int)g_array_append_val(explorer->rows, row)->len - 1);
}

void rows_add_heading(struct explorer *explorer, const char *text)
{
    if (explorer->rows->len)
        rows_add(explorer, (struct row){.kind = ROW_NOTE});
    rows_add(explorer, (struct row){.kind = ROW_HEADING, .text = g_strdup(text)});
}

void rows_add_note(struct explorer *explorer, enum ink ink, const char *text)
{
    g_autofree char *safe = escape_for_terminal(text);
    long room = MAX(explorer->canvas->width - 4, 1);
    for (const char *rest = safe; *rest; rest += *rest == ' ') {
        const char *end = g_utf8_offset_to_pointer(rest, MIN(g_utf8_strlen(rest, -1), room));
        const char *space = *end ? memrchr(rest, ' ', end - rest) : NULL;
        end = space && space > rest ? space : end;
        rows_add(explorer,
                 (struct row){.kind = ROW_NOTE, .ink = ink, .text = g_strndup(rest, end - rest)});
        rest = end;
    }
}

struct row *rows_add_function(struct explorer *explorer, uint32_t function, uint64_t parent_key)
{
    const struct function *named = view_function(explorer->view, function);
    struct row row = {
        .key = explorer_key(parent_key, named),
        .text = named->kind == FUNCTION_PROCESS ? busy_root_text(explorer, function)
                                                : function_shown_name(named),
        .right_text = g_strdup(function_shown_module(named)),
        .ink = ink_of_function(named),
        .function = function,
    };
    return rows_add(explorer, row);
}

static void add_function_time(struct explorer *explorer, const struct function_time *time)
{
    struct row *row = rows_add_function(explorer, time->function, 0);
    row->colour = time->colour;
    row->self_ns = time->self_ns;
    row->total_ns = time->total_ns;
    row->off_cpu_ns = time->off_cpu_ns;
}

static int compare_totals(const void *left, const void *right)
{
    int64_t first = ((const struct function_time *)left)->total_ns;
    int64_t second = ((const struct function_time *)right)->total_ns;
    return (first < second) - (first > second);
}

static int make_functions(struct explorer *explorer)
{
    g_autoptr(GArray) ranked = functions_rank(explorer->view);
    if (explorer->sorts_by_total)
        g_array_sort(ranked, compare_totals);
    for (guint i = 0; i < ranked->len; i++)
        add_function_time(explorer, &g_array_index(ranked, struct function_time, i));
    return 0;
}

/* Returns the selected function's id. If the view lacks that function, it adds a note and returns
 * 0. */
static uint32_t find_selected_function(struct explorer *explorer)
{
    g_autoptr(GArray) ranked = functions_rank(explorer->view);
    for (guint i = 0; i < ranked->len; i++) {
        uint32_t function = g_array_index(ranked, struct function_time, i).function;
        uint64_t key = explorer_key(0, view_function(explorer->view, function));
        explorer->selected_function = explorer->selected_function ?: key;
        if (key == explorer->selected_function)
            return function;
    }
    rows_add_note(explorer, INK_PLAIN,
                  "That function has no samples here: choose one in another pane.");
    return 0;
}

static void add_neighbours(struct explorer *explorer, const GArray *neighbours, uint64_t key)
{
    for (guint i = 0; i < neighbours->len; i++) {
        const struct neighbour *neighbour = &g_array_index(neighbours, struct neighbour, i);
        struct row *row = rows_add_function(explorer, neighbour->function, key);
        row->colour = neighbour->colour;
        row->total_ns = neighbour->total_ns;
        row->off_cpu_ns = neighbour->off_cpu_ns;
        const struct call_site *site = (const struct call_site *)neighbour->sites->data;
        if (!neighbour->sites->len || !site->file || !site->line)
            continue;
        g_autofree char *file =
            g_path_get_basename(dictionary_string(explorer->view->profile->dictionary, site->file));
        g_free(row->right_text);
        row->right_text =
            g_strdup_printf("%s:%u%s", file, site->line, neighbour->sites->len > 1 ? " +" : "");
    }
}

static int make_callers(struct explorer *explorer)
{
    uint32_t function = find_selected_function(explorer);
    if (!function)
        return 0;
    scoped(callers) callers = callers_new(explorer->view, function);
    explorer->whole_ns = callers->time.total_ns;
    rows_add_heading(explorer, "Function");
    add_function_time(explorer, &callers->time);
    rows_add_heading(explorer, "Called by");
    add_neighbours(explorer, callers->callers, KEY_CALLER);
    rows_add_heading(explorer, "Calls");
    add_neighbours(explorer, callers->callees, KEY_CALLEE);
    if (!callers->callees->len)
        rows_add_note(explorer, INK_FAINT, "No callee was sampled: all of the time is self time.");
    return 0;
}

static void add_line(struct explorer *explorer, const struct listing_row *line, uint32_t function,
                     uint32_t file)
{
    struct row row = {
        .key = ((uint64_t)file << 32 | line->line) + 1,
        .prefix = line->line ? g_strdup_printf("%5u  ", line->line) : g_strdup("       "),
        .text = source_text_safe(line->text ?: ""),
        .function = function,
        .self_ns = line->heat.self_ns,
        .total_ns = line->heat.total_ns,
        .off_cpu_ns = line->heat.off_cpu_ns,
    };
    rows_add(explorer, row);
}

/* `number` counts the listing's files from 1. Several may have one path, in different containers.
 */
static void add_file(struct explorer *explorer, const struct listing_file *file, uint32_t function,
                     uint32_t number)
{
    g_autofree char *heading = g_strdup_printf(
        "%s in %s", function_label(view_function(explorer->view, function)), file->path);
    rows_add_heading(explorer, heading);
    if (file->source->problem)
        rows_add_note(explorer, INK_WARNING, file->source->problem);
    else if (file->source->newer_than_module && file->heat->is_script)
        rows_add_note(
            explorer, INK_WARNING,
            "This file was edited after the program started, so its lines may have moved.");
    else if (file->source->newer_than_module)
        rows_add_note(explorer, INK_WARNING,
                      "This file is newer than the binary, so its lines may have moved.");
    const struct listing_row *lines = (const struct listing_row *)file->rows->data;
    for (guint i = 0; i < file->rows->len; i++) {
        if (i && lines[i].text && lines[i].line != lines[i - 1].line + 1)
            rows_add(explorer, (struct row){.kind = ROW_NOTE});
        add_line(explorer, &lines[i], function, number);
    }
}

static int hottest_row(const struct explorer *explorer)
{
    int hottest = 0;
    for (int i = 0; i < (int)explorer->rows->len; i++)
        if (explorer_row(explorer, i)->total_ns > explorer_row(explorer, hottest)->total_ns)
            hottest = i;
    return hottest;
}

static int add_listing(struct explorer *explorer, const struct listing *listing)
{
    uint32_t function = listing->function->function;
    explorer->whole_ns = listing->function->heat.total_ns;
    for (guint i = 0; i < listing->files->len; i++)
        add_file(explorer, &g_array_index(listing->files, struct listing_file, i), function, i + 1);
    if (!listing->files->len) {
        const struct function *named = view_function(explorer->view, function);
        rows_add_heading(explorer, function_label(named));
        rows_add_note(
            explorer, INK_WARNING,
            named->is_script || *named->module == '[' || *named->name == '['
                ? "No source lines: this frame has no file, or no line numbers."
                : "No source lines: they need debug information, from building with -g or from a "
                  "debug package. `profctl source --asm` shows a program's instructions without "
                  "it.");
    } else if (listing->unplaced.total_ns) {
        struct listing_row rest = {.heat = listing->unplaced, .text = "(code with no line)"};
        add_line(explorer, &rest, function, 0);
    }
    /* If the source could not be read, start the cursor at the top, where the reason is shown. */
    const struct listing_file *first = (const struct listing_file *)listing->files->data;
    return listing->files->len && !first->source->problem ? hottest_row(explorer) : 0;
}

static int make_source(struct explorer *explorer)
{
    uint32_t function = find_selected_function(explorer);
    return function ? explorer->data.read_source(explorer, function, add_listing) : 0;
}

static struct row thread_row(const struct explorer *explorer, const struct track *track)
{
    bool is_picked = choices_has_thread(&explorer->choices, track->tid);
    return (struct row){
        .key = (uint64_t)track->tid + 1,
        .prefix = g_strdup_printf("[%c] %7u  ", is_picked ? 'x' : ' ', track->tid),
        .right_text = g_strdup_printf("%s %u", track->process->label, track->process->pid),
        .ink = is_picked ? INK_ACCENT : INK_PLAIN,
        .number = track->tid,
    };
}

static struct row pool_row(const struct track *track)
{
    return (struct row){
        .key = explorer_key(
            0, &(struct function){.name = track->label, .module = track->container ?: ""}),
        .prefix = g_strdup_printf("%11s  ", "pooled"),
        .right_text = g_strdup(track->label),
    };
}

/* The threads pane also lists the threads that are not selected. So it builds its own view, without
 * the user's selection of threads. */
static int make_threads(struct explorer *explorer)
{
    scoped(filters) filters = choices_apply(&explorer->choices, explorer->data.given, false, NULL);
    scoped(view) view =
        filters ? view_new(explorer->data.samples, filters, explorer->view->range, NULL) : NULL;
    if (!view)
        return 0;
    scoped(timeline) timeline = timeline_new_of_every_thread(view);
    explorer->whole_ns = timeline->total->cpu_ns + timeline->total->off_cpu_ns;
    for (guint i = 0; i < timeline->tracks->len; i++) {
        const struct track *track = timeline->tracks->pdata[i];
        struct row row = track->has_pool ? pool_row(track) : thread_row(explorer, track);
        row.text = g_strdup(track->name);
        row.total_ns = track->cpu_ns + track->off_cpu_ns;
        row.off_cpu_ns = track->off_cpu_ns;
        rows_add(explorer, row);
    }
    return 0;
}

static int make_filters(struct explorer *explorer)
{
    const GPtrArray *patterns = explorer->choices.filters->patterns;
    rows_add_heading(explorer, "Chosen here");
    for (guint i = 0; i < patterns->len; i++) {
        const struct pattern *pattern = patterns->pdata[i];
        struct row row = {
            .key = i + 1,
            .prefix = g_strdup_printf("%-10s ", pattern_effect_name(pattern->effect)),
            .text = g_strdup(pattern->text),
            .colour = pattern->colour,
            .number = i + 1,
        };
        rows_add(explorer, row);
    }
    bool has_picks = choices_have_picks(&explorer->choices);
    if (has_picks)
        rows_add_note(explorer, INK_PLAIN,
                      "What you picked with w, which is not saved: x removes it.");
    bool has_waits = explorer->choices.filters->wall;
    if (has_waits)
        rows_add_note(explorer, INK_PLAIN, "Waits: I shows or hides the idle ones, and W all.");
    if (explorer->choices.filters->reasons)
        rows_add_note(explorer, INK_PLAIN, "reason: R lifts it.");
    if (explorer->choices.filters->show_runtime)
        rows_add_note(explorer, INK_PLAIN, "show-runtime: r folds the runtime's frames again.");
    else if (!patterns->len && !has_picks && !has_waits)
        rows_add_note(explorer, INK_FAINT, "Nothing yet: f focuses, h hides and c colours.");
    rows_add_heading(explorer, "Kept in");
    rows_add_note(explorer, INK_PLAIN, explorer->data.view_path);

    g_autofree char *given = filters_describe(explorer->data.given);
    if (*given) {
        rows_add_heading(explorer, "From the command line");
        rows_add_note(explorer, INK_PLAIN, given);
        if (choices_replace_focus(&explorer->choices))
            rows_add_note(explorer, INK_FAINT, "The focus chosen here replaces any --focus.");
    }
    for (guint i = 0; i < explorer->view->patterns->len; i++) {
        g_autofree char *warning = pattern_warning(explorer->view, i, "these samples");
        if (warning)
            rows_add_note(explorer, INK_WARNING, warning);
    }
    g_auto(GStrv) caveats = view_description_notes(explorer->view);
    if (*caveats || explorer->data.problem)
        rows_add_heading(explorer, "Missing from the figures");
    if (explorer->data.problem)
        rows_add_note(explorer, INK_WARNING, explorer->data.problem);
    for (char **caveat = caveats; *caveat; caveat++)
        rows_add_note(explorer, INK_WARNING, *caveat);
    return 0;
}

static int make_nothing(struct explorer *)
{
    return 0;
}

int rows_make(struct explorer *explorer)
{
    static int (*const makers[PANE_COUNT])(struct explorer *) = {
        [PANE_FUNCTIONS] = make_functions, [PANE_TREE] = tree_rows_make,
        [PANE_FLAME] = flame_rows_make,    [PANE_CALLERS] = make_callers,
        [PANE_SOURCE] = make_source,       [PANE_THREADS] = make_threads,
        [PANE_FILTERS] = make_filters,     [PANE_HELP] = make_nothing,
        [PANE_BUSY] = busy_rows_make,      [PANE_WAITS] = wait_rows_make,
        [PANE_STALL] = stall_rows_make,
    };
    explorer->whole_ns = view_path(explorer->view, 0)->total_ns;
    if (explorer->pane >= PANE_TAB_COUNT || explorer->view->summary.samples)
        return makers[explorer->pane](explorer);
    g_autofree char *why =
        choices_have_picks(&explorer->choices)
            ? g_strdup(
                  "What you picked has no samples here: w picks again, and x removes all filters.")
        : explorer->view->summary.idle_left_out_ns
            ? g_strdup("Threads only waited for work here: I shows these idle waits.")
            : view_description_why_empty(explorer->view);
    rows_add_note(explorer, INK_PLAIN, explorer->data.is_loading ? "Reading history..." : why);
    return 0;
}
