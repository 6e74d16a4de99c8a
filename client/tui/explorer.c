#include "client/tui/explorer.h"

#include "client/analysis/wait-places.h"
#include "client/tui/rows.h"

#define FNV_OFFSET UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)
/* The timeline may have one lane of waits for so many lines of the screen. */
#define LINES_PER_LANE 10

void row_clear(void *element)
{
    struct row *row = element;
    g_free(row->prefix);
    g_free(row->badge);
    g_free(row->text);
    g_free(row->detail);
    g_free(row->right_text);
}

struct explorer *explorer_new(struct canvas *canvas, struct explorer_data data,
                              struct filters *chosen, struct time_window window)
{
    struct explorer *explorer = g_new(struct explorer, 1);
    *explorer = (struct explorer){
        .data = data,
        .canvas = canvas,
        .views_are_stale = true,
        .no_filters = filters_new(),
        .rows = g_array_new(FALSE, FALSE, sizeof(struct row)),
        .opened = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .zoom = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
        .search = g_string_new(NULL),
        .drag_x = -1,
    };
    g_array_set_clear_func(explorer->rows, row_clear);
    choices_init(&explorer->choices, chosen, window);
    /* Idle waits start hidden, unless the view file has them shown. */
    explorer->choices.shows_idle =
        chosen->wall && !chosen->no_idle && !chosen->reasons && !data.given->no_idle;
    if (data.given->reasons)
        chosen->reasons = 0;
    if (data.given->wall)
        explorer->pane = explorer->tab = PANE_WAITS;
    if (!window.is_history)
        explorer->bounds = (struct range){data.samples->since_ns, data.samples->until_ns};
    return explorer;
}

static void drop_views(struct explorer *explorer)
{
    g_clear_pointer(&explorer->consumers, g_array_unref);
    g_clear_pointer(&explorer->roots, root_details_free);
    g_clear_pointer(&explorer->places, wait_places_free);
    g_clear_pointer(&explorer->span_waits, span_waits_free);
    g_clear_pointer(&explorer->timeline, timeline_free);
    g_clear_pointer(&explorer->totals_view, view_free);
    g_clear_pointer(&explorer->span_view, view_free);
    g_clear_pointer(&explorer->view, view_free);
    g_clear_pointer(&explorer->filters, filters_free);
}

void explorer_free(struct explorer *explorer)
{
    drop_views(explorer);
    choices_clear(&explorer->choices);
    filters_free(explorer->no_filters);
    g_array_unref(explorer->rows);
    g_hash_table_unref(explorer->opened);
    g_array_unref(explorer->zoom);
    g_string_free(explorer->search, TRUE);
    g_free(explorer->message);
    g_free(explorer);
}

bool explorer_has_waits(const struct explorer *explorer)
{
    const struct choices *choices = &explorer->choices;
    return choices->window.is_history ? choices_want_waits(choices, explorer->data.given)
                                      : explorer->data.samples->wall;
}

int explorer_tab_count(const struct explorer *explorer)
{
    return explorer_has_waits(explorer) ? PANE_TAB_COUNT : PANE_WAITS;
}

/* Totals show spikes that thinned samples would average away, but have no threads or stacks. */
static bool bar_shows_totals(const struct explorer *explorer)
{
    struct filters of_cpu = *explorer->filters;
    of_cpu.no_idle = of_cpu.sorts_by_total = false;
    of_cpu.reasons = 0;
    of_cpu.by = GROUP_BY_PROCESS;
    return time_window_is_long(&explorer->choices.window) && explorer->data.totals &&
           filters_choose_processes_only(&of_cpu) && !choices_have_picks(&explorer->choices) &&
           selection_is_empty(explorer->choices.filters->selection);
}

static void make_timeline(struct explorer *explorer)
{
    const struct view *view = explorer->totals_view ?: explorer->span_view ?: explorer->view;
    explorer->timeline = timeline_new(view, explorer->totals_view ? TRACK_NAME : TRACK_PROCESS,
                                      MAX(explorer->canvas->width - TIMELINE_BAR_MARGIN - 1, 1));
    /* timeline_new() omits the time before history began. So if the timeline starts later than the
     * view, its start is the start of history. */
    if (explorer->choices.window.is_history &&
        explorer->timeline->range.since_ns > view->range.since_ns)
        explorer->bounds.since_ns =
            MAX(explorer->bounds.since_ns, explorer->timeline->range.since_ns);
}

static struct view *view_within_bounds(const struct explorer *explorer,
                                       const struct profile *profile, struct range range,
                                       GError **error)
{
    range.since_ns = MAX(range.since_ns, explorer->bounds.since_ns);
    return view_new(profile, explorer->filters, range, error);
}

static bool make_bar_views(struct explorer *explorer, GError **error)
{
    const struct explorer_data *data = &explorer->data;
    const struct time_window *window = &explorer->choices.window;
    bool of_totals = bar_shows_totals(explorer);
    if (of_totals && !(explorer->totals_view =
                           view_new(data->totals, explorer->no_filters, window->span, error)))
        return false;
    if (!range_length_ns(window->chosen) || (of_totals && !explorer_has_waits(explorer)))
        return true;
    return (explorer->span_view =
                view_within_bounds(explorer, data->span_samples, window->span, error));
}

static bool make_views(struct explorer *explorer, GError **error)
{
    const struct explorer_data *data = &explorer->data;
    struct time_window *window = &explorer->choices.window;
    drop_views(explorer);
    if (window->follows)
        window->span = (struct range){data->samples->until_ns - range_length_ns(window->span),
                                      data->samples->until_ns};
    explorer->filters = choices_apply(&explorer->choices, data->given, true, error);
    if (!explorer->filters)
        return false;
    explorer->view = view_within_bounds(explorer, data->samples, time_window_range(window), error);
    if (!explorer->view || !make_bar_views(explorer, error))
        return false;

    int64_t known_ns = explorer->bounds.since_ns;
    make_timeline(explorer);
    if (explorer->bounds.since_ns != known_ns)
        return make_views(explorer, error);
    if (explorer_has_waits(explorer))
        explorer->span_waits =
            span_waits_new(explorer->span_view ?: explorer->view, explorer->timeline,
                           MAX(explorer->canvas->height / LINES_PER_LANE, 1));
    return true;
}

uint64_t explorer_stall_kind(const struct view *view, const struct stall *stall)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    uint32_t process = dictionary_thread(dictionary, stall->thread)->process;
    const char *name = dictionary_string(dictionary, dictionary_process(dictionary, process)->name);
    return explorer_key(stall->reason, &(struct function){.name = name, .module = ""});
}

void explorer_choose_stall(struct explorer *explorer, const struct view *view,
                           const struct stall *stall)
{
    struct time_window *window = &explorer->choices.window;
    time_window_choose(window, stall_range(stall), explorer->bounds);
    explorer->stall = (struct stall_choice){
        .tid = dictionary_thread(view->profile->dictionary, stall->thread)->tid,
        .kind = explorer_stall_kind(view, stall),
        .range = stall_range(stall),
        .began_earlier = stall->began_earlier,
        .is_ongoing = stall->is_ongoing,
        .chosen = window->chosen,
    };
}

/* The chosen stall may have been known only in part: from a live stream, or from a chosen range.
 * Returns true if its range has changed. */
static bool renew_stall(struct explorer *explorer)
{
    const struct span_waits *waits = explorer->span_waits;
    struct stall_choice earlier = explorer->stall;
    int index = waits ? span_waits_find(waits, earlier.tid, earlier.range) : -1;
    if (index < 0)
        return false;
    explorer_choose_stall(explorer, waits->view,
                          &g_array_index(waits->stalls, struct stall, index));
    return memcmp(&earlier.chosen, &explorer->stall.chosen, sizeof earlier.chosen) != 0;
}

/* Keys such as undo change the choices without knowing which panes depend on them. */
static void leave_lapsed_panes(struct explorer *explorer)
{
    const struct range *chosen = &explorer->choices.window.chosen;
    bool has_waits = explorer_has_waits(explorer);
    if (!has_waits || memcmp(chosen, &explorer->stall.chosen, sizeof *chosen) != 0)
        explorer->stall = (struct stall_choice){0};
    if (explorer->tab == PANE_WAITS && !has_waits)
        explorer->tab = PANE_FUNCTIONS;
    if (explorer->pane == PANE_WAITS ||
        (explorer->pane == PANE_STALL && !range_length_ns(explorer->stall.range)))
        explorer->pane = explorer->tab;
}

static void make_rows(struct explorer *explorer)
{
    g_array_set_size(explorer->rows, 0);
    int best = rows_make(explorer);
    struct cursor *cursor = &explorer->cursors[explorer->pane];
    uint64_t key = cursor->key;
    int index = key ? cursor->index : best;
    for (guint i = 0; key && i < explorer->rows->len; i++)
        if (explorer_row(explorer, (int)i)->key == key)
            index = (int)i;
    explorer_move_to(explorer, index, 1);
    cursor->key = key;
}

bool explorer_update(struct explorer *explorer, GError **error)
{
    if (explorer->choices.window.is_history)
        explorer->bounds.until_ns = MAX(clock_unix_ns(), explorer->bounds.since_ns);
    g_autoptr(GError) cause = NULL;
    if (explorer->views_are_stale && !make_views(explorer, &cause)) {
        explorer_show_message(explorer, "%s", cause->message);
        choices_undo(&explorer->choices);
        if (!make_views(explorer, error))
            return false;
    }
    leave_lapsed_panes(explorer);
    if (explorer->views_are_stale && renew_stall(explorer) && !make_views(explorer, error))
        return false;
    if (explorer->views_are_stale || explorer->rows_are_stale)
        make_rows(explorer);
    explorer->views_are_stale = explorer->rows_are_stale = false;
    return true;
}

void explorer_show_pane(struct explorer *explorer, enum pane pane)
{
    const struct row *row = explorer_current(explorer);
    if (row && row->function) {
        const struct function *function = view_function(explorer->view, row->function);
        uint64_t key = explorer_key(0, function);
        if (*function->module && key != explorer->selected_function && pane < PANE_TAB_COUNT) {
            explorer->selected_function = key;
            explorer->cursors[PANE_CALLERS] = explorer->cursors[PANE_SOURCE] = (struct cursor){0};
        }
    }
    explorer->pane = pane;
    explorer->tab = pane < PANE_TAB_COUNT ? pane : explorer->tab;
    explorer->rows_are_stale = true;
}

struct choices *explorer_change_choices(struct explorer *explorer)
{
    choices_remember(&explorer->choices);
    explorer->views_are_stale = true;
    return &explorer->choices;
}

void explorer_show_message(struct explorer *explorer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_free(explorer->message);
    explorer->message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

struct row *explorer_row(const struct explorer *explorer, int index)
{
    return &g_array_index(explorer->rows, struct row, index);
}

struct row *explorer_current(const struct explorer *explorer)
{
    int index = explorer->cursors[explorer->pane].index;
    if (index >= (int)explorer->rows->len || explorer_row(explorer, index)->kind != ROW_ITEM)
        return NULL;
    return explorer_row(explorer, index);
}

void explorer_move_to(struct explorer *explorer, int index, int direction)
{
    struct cursor *cursor = &explorer->cursors[explorer->pane];
    int count = (int)explorer->rows->len;
    cursor->index = MAX(MIN(index, count - 1), 0);
    for (int turn = 0; turn < 2; turn++, direction = -direction) {
        for (int i = cursor->index; i >= 0 && i < count; i += direction) {
            if (explorer_row(explorer, i)->kind != ROW_ITEM)
                continue;
            cursor->index = i;
            cursor->key = explorer_row(explorer, i)->key;
            return;
        }
    }
}

bool explorer_matches(const struct explorer *explorer, const char *text)
{
    if (!explorer->search->len || !text)
        return false;
    /* What `source` accepts need not be a part of the name: Cart::add for Cart<int>::add. */
    scoped(function_query) query = function_query_new(explorer->search->str);
    return strcasestr(text, explorer->search->str) ||
           function_query_fit(query, &(struct function){.name = text, .module = ""}) != FIT_NONE;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = (hash ^ (uint8_t)*text) * FNV_PRIME;
    return hash * FNV_PRIME;
}

uint64_t explorer_key(uint64_t parent, const struct function *function)
{
    uint64_t hash = ((parent ^ FNV_OFFSET) * FNV_PRIME) ^ function->kind;
    return hash_text(hash_text(hash, function_label(function)), function->module) ?: 1;
}
