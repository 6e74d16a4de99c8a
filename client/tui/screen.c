#include "client/tui/screen.h"

#include "client/output/text/highlight.h"
#include "client/output/text/shorten.h"
#include "client/present/thinning-description.h"
#include "client/present/view-description.h"
#include "client/tui/help.h"
#include "client/tui/pane.h"
#include "client/tui/timeline-bar.h"
#include "common/container-id.h"

#define WIDTH_MIN 40
#define HEIGHT_MIN 13
#define CHIP_MAX_WIDTH 28

static void draw_state(struct explorer *explorer, int *x)
{
    const struct time_window *window = &explorer->choices.window;
    if (!window->is_history)
        return;
    const char *trouble = explorer->data.is_loading ? " retrying " : " failed ";
    const char *state = explorer->data.problem      ? trouble
                        : explorer->data.is_loading ? " loading "
                        : window->follows           ? " live "
                                                    : " paused ";
    bool is_live = window->follows && !explorer->data.problem && !explorer->data.is_loading;
    *x = canvas_put(explorer->canvas, 0, *x, is_live ? INK_LIVE : INK_BOX_FLAME, state) + 1;
}

static char *describe_range(const struct explorer *explorer)
{
    struct time_axis axis = timeline_bar_axis(explorer);
    struct range range = explorer->view->range;
    struct time_axis own = {range, axis.is_relative, axis.zero_ns};
    return g_strdup_printf("%s to %s (%s)",
                           time_axis_dated_label(&own, range.since_ns, clock_unix_ns()).text,
                           time_axis_dated_label(&own, range.until_ns, range.since_ns).text,
                           format_duration(range_length_ns(range)).text);
}

static void draw_title(struct explorer *explorer)
{
    struct canvas *canvas = explorer->canvas;
    canvas->background = BACKGROUND_BAR;
    canvas_fill(canvas, 0, 0, canvas->width, INK_PLAIN, " ");
    int x = canvas_put(canvas, 0, 1, INK_ACCENT, "profctl top") + 2;
    draw_state(explorer, &x);

    g_autofree char *range = describe_range(explorer);
    int range_x = MAX(canvas->width - 1 - terminal_width(range), x);
    const char *host = explorer->data.samples->host;
    g_autofree char *origin = g_strconcat(
        explorer->data.origin, explorer->choices.window.is_history && host && *host ? " on " : NULL,
        host, NULL);
    canvas_put_name(canvas, 0, x, range_x - x - 2, INK_STRONG, origin);
    canvas_put(canvas, 0, range_x,
               range_length_ns(explorer->choices.window.chosen) ? INK_ACCENT : INK_PLAIN, range);
    canvas->background = BACKGROUND_NONE;
}

static void draw_tabs(struct explorer *explorer, int y)
{
    static const char *const names[PANE_TAB_COUNT] = {"Functions", "Tree",   "Flame",
                                                      "Callers",   "Source", "Waits"};
    struct canvas *canvas = explorer->canvas;
    canvas->background = BACKGROUND_BAR;
    canvas_fill(canvas, y, 0, canvas->width, INK_PLAIN, " ");
    int x = 0;
    for (enum pane pane = 0; (int)pane < explorer_tab_count(explorer); pane++) {
        bool is_shown = pane == explorer->pane;
        x = canvas_print(canvas, y, x, is_shown ? INK_TAB : INK_FAINT, " %d ", pane + 1);
        x = canvas_print(canvas, y, x, is_shown ? INK_TAB : INK_PLAIN, "%s ", names[pane]);
        explorer->tab_ends[pane] = x;
    }
    explorer->tabs_y = y;

    g_autofree char *amount = view_description_amount(explorer->view);
    g_autofree char *brief =
        g_strdup_printf("%s ms", format_milliseconds(view_path(explorer->view, 0)->total_ns).text);
    const char *text = x + 2 + terminal_width(amount) < canvas->width ? amount : brief;
    canvas_put(canvas, y, MAX(canvas->width - 1 - terminal_width(text), x), INK_PLAIN, text);
    canvas->background = BACKGROUND_NONE;
}

static int draw_pattern(struct explorer *explorer, guint index, int y, int x)
{
    struct canvas *canvas = explorer->canvas;
    const struct view *view = explorer->view;
    const struct pattern *pattern = view->patterns->pdata[index];
    enum ink ink = ink_of_colour(pattern->colour);
    x = canvas_print(canvas, y, x, pattern->colour ? ink : INK_ACCENT, "%s ",
                     pattern->colour ? highlight_mark(&canvas->terminal, pattern->colour)
                                     : pattern_effect_name(pattern->effect));
    const char *name = pattern->text;
    if (pattern->step_count > 2) {
        x = canvas_print(canvas, y, x, INK_FAINT, "%s;", shorten_ellipsis(&canvas->terminal));
        name = pattern->steps[pattern->step_count - 1];
    }
    x = canvas_put_name(canvas, y, x, CHIP_MAX_WIDTH, ink, name);
    if (view->summary.samples && !view->tallies[index].matched)
        x = canvas_put(canvas, y, x, INK_FAINT, " no match");
    else if (pattern->colour)
        x = canvas_print(
            canvas, y, x, INK_FAINT, " %s",
            format_percent(view->tallies[index].shown_ns, view_path(view, 0)->total_ns).text);
    return x + 3;
}

static void describe_selection(const char *key, const char *value, void *text)
{
    for (enum pattern_effect effect = PATTERN_FOCUS; effect <= PATTERN_HIGHLIGHT; effect++)
        if (strcmp(key, pattern_effect_name(effect)) == 0)
            return;
    /* draw_filters() has plainer words for these. */
    if (strcmp(key, "wall") == 0 || strcmp(key, "no-idle") == 0)
        return;
    g_string_append_printf(text, "%s%s%s   ", key, value ? " " : "", value ?: "");
}

static void describe_picks(const struct filters *filters, GString *text)
{
    for (enum grouping by = 0; by < GROUPING_COUNT; by++) {
        const char *name = filters->only_groups[by];
        bool goes_unsaid = by == GROUP_BY_CONTAINER && filters->only_groups[GROUP_BY_LABEL] &&
                           g_strcmp0(name, CONTAINER_NONE) == 0;
        if (name && !goes_unsaid)
            g_string_append_printf(text, "%s %s   ",
                                   by == GROUP_BY_LABEL ? "only" : grouping_name(by), name);
    }
}

static void mark_overflow(struct canvas *canvas, int y, int x)
{
    static const char more[] = " v: more ";
    if (x >= canvas->width)
        canvas_put(canvas, y, canvas->width - (int)strlen(more), INK_ACCENT, more);
}

/* Returns the next free line: y + 1 if it drew anything, and otherwise y. */
static int draw_filters(struct explorer *explorer, int y)
{
    g_autoptr(GString) selection = g_string_new(NULL);
    filters_each(explorer->filters, describe_selection, selection);
    describe_picks(explorer->filters, selection);
    if (explorer_has_waits(explorer))
        g_string_append(selection, explorer->filters->no_idle ? "idle waits hidden (I)   "
                                                              : "idle waits shown (I)   ");
    int x = canvas_put(explorer->canvas, y, 1, INK_ACCENT, selection->str);
    for (guint i = 0; i < explorer->view->patterns->len; i++)
        x = draw_pattern(explorer, i, y, x);
    mark_overflow(explorer->canvas, y, x - 3);
    x = timeline_bar_draw_legend(explorer, y, x);
    return y + (x > 1);
}

static int draw_caveats(struct explorer *explorer, int y)
{
    struct canvas *canvas = explorer->canvas;
    g_auto(GStrv) caveats = view_description_notes(explorer->view);
    int x = 1;
    if (explorer->data.problem)
        x = canvas_print(canvas, y, x, INK_HOT, "! %s", explorer->data.problem) + 2;
    /* The phrases about thinning would leave no room for the others. v shows them. */
    g_auto(GStrv) whole = thinning_description(explorer->view);
    g_autofree char *brief = thinning_description_short(explorer->view, canvas->terminal.unicode);
    for (char **caveat = caveats; *caveat; caveat++) {
        if (!g_strv_contains((const char *const *)whole, *caveat))
            x = canvas_print(canvas, y, x, INK_WARNING, "! %s", *caveat) + 2;
        else if (g_str_equal(*caveat, whole[0]))
            x = canvas_print(canvas, y, x, INK_WARNING, "! %s", brief ?: *caveat) + 2;
    }
    mark_overflow(canvas, y, x - 2);
    return y + (x > 1);
}

static char *describe_times(const struct row *row)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s ms", format_milliseconds(row->total_ns).text);
    if (row->self_ns)
        g_string_append_printf(text, ", %s self", format_milliseconds(row->self_ns).text);
    if (row->off_cpu_ns)
        g_string_append_printf(text, ", %s waiting", format_milliseconds(row->off_cpu_ns).text);
    return g_string_free(text, FALSE);
}

/* Draws the full name and the times of the function under the cursor. */
static void draw_detail(struct explorer *explorer, int y)
{
    struct canvas *canvas = explorer->canvas;
    const struct row *row = explorer_current(explorer);
    if (!row || !row->function)
        return;
    g_autofree char *figures = row->detail ? g_strdup(row->detail) : describe_times(row);
    int figures_x = MAX(canvas->width - 1 - terminal_width(figures), 1);
    const struct function *function = view_function(explorer->view, row->function);
    g_autofree char *name = function_shown_name(function);
    int x = 2 + (function->kind == FUNCTION_PROCESS
                     ? canvas_put_label(canvas, y, 1, figures_x - 3, INK_STRONG, row->text)
                     : canvas_put_name(canvas, y, 1, figures_x - 3, INK_STRONG, name));
    canvas_put_name(canvas, y, x, figures_x - x - 2, INK_FAINT, function_shown_module(function));
    canvas_put(canvas, y, figures_x, INK_PLAIN, figures);
}

static void draw_hint(struct canvas *canvas, int y, int *x, struct key_help hint, int end)
{
    if (!hint.key || *x + (int)(strlen(hint.key) + 1 + strlen(hint.meaning)) > end)
        return;
    *x = canvas_put(canvas, y, *x, INK_ACCENT, hint.key) + 1;
    *x = canvas_put(canvas, y, *x, INK_FAINT, hint.meaning) + 2;
}

static void draw_hints(struct explorer *explorer, int y)
{
    static const struct key_help of_pane[PANE_COUNT][3] = {
        [PANE_FUNCTIONS] = {{"Enter", "callers"}, {"w", "who"}, {"b", "group"}},
        [PANE_TREE] = {{"Enter", "open"}},
        [PANE_FLAME] = {{"Enter", "zoom"}},
        [PANE_CALLERS] = {{"Enter", "go there"}},
        [PANE_SOURCE] = {{"Enter", "next hot line"}},
        [PANE_WAITS] = {{"Enter", "stacks"}, {"L", "its longest"}, {"R", "its reason"}},
        [PANE_STALL] = {{"l L", "next, previous stall"}, {"Enter", "open"}, {"Esc", "back"}},
        [PANE_THREADS] = {{"Enter", "only this"}, {"Space", "pick"}, {"Esc", "back"}},
        [PANE_BUSY] = {{"Enter", "only this, or all"}, {"b", "group"}, {"Esc", "back"}},
        [PANE_FILTERS] = {{"Enter", "remove"}, {"x", "remove all"}, {"Esc", "back"}},
        [PANE_HELP] = {{"Esc", "back"}},
    };
    static const struct key_help common[] = {
        {"/", "search"},  {"f", "focus"},   {"h", "hide"},   {"c", "colour"}, {"u", "undo"},
        {"[ ]", "range"}, {"t", "threads"}, {"s", "source"}, {"i", "invert"},
    };
    struct canvas *canvas = explorer->canvas;
    int end = canvas->width - (int)strlen("? keys  q quit ");
    int x = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(of_pane[0]); i++)
        draw_hint(canvas, y, &x, of_pane[explorer->pane][i], end - 2);
    if (explorer->pane < PANE_TAB_COUNT && explorer_has_waits(explorer))
        draw_hint(canvas, y, &x, (struct key_help){"l", "stalls"}, end - 2);
    for (size_t i = 0; i < G_N_ELEMENTS(common) && explorer->pane < PANE_TAB_COUNT; i++)
        draw_hint(canvas, y, &x, common[i], end - 2);
    draw_hint(canvas, y, &end, (struct key_help){"?", "keys"}, canvas->width);
    draw_hint(canvas, y, &end, (struct key_help){"q", "quit"}, canvas->width);
}

static void put_message(struct canvas *canvas, const char *message)
{
    g_autofree char *text = shorten_text(&canvas->terminal, message, canvas->width - 2);
    canvas_put(canvas, canvas->height - 1, 1, INK_STRONG, text);
}

void screen_draw_progress(struct canvas *canvas, const char *text)
{
    if (canvas->width < WIDTH_MIN)
        return;
    canvas->background = BACKGROUND_BAR;
    canvas_fill(canvas, canvas->height - 1, 0, canvas->width, INK_PLAIN, " ");
    put_message(canvas, text);
    canvas->background = BACKGROUND_NONE;
    canvas_show(canvas);
}

static void draw_last_line(struct explorer *explorer)
{
    struct canvas *canvas = explorer->canvas;
    int y = canvas->height - 1;
    canvas->background = BACKGROUND_BAR;
    canvas_fill(canvas, y, 0, canvas->width, INK_PLAIN, " ");
    if (explorer->is_typing) {
        int x = canvas_put(canvas, y, 1, INK_ACCENT, "search: ");
        x = canvas_put(canvas, y, x, INK_STRONG, explorer->search->str);
        canvas_put(canvas, y, x, INK_TAB, " ");
    } else if (explorer->message) {
        put_message(canvas, explorer->message);
    } else {
        draw_hints(explorer, y);
    }
    canvas->background = BACKGROUND_NONE;
}

static void draw_body(struct explorer *explorer)
{
    int height = explorer->canvas->height;
    struct area bar = {1, 2 + CLAMP(height / 10, 1, 4) + timeline_bar_wait_lines(explorer)};
    timeline_bar_draw(explorer, bar);
    draw_tabs(explorer, bar.top + bar.height);
    int y = draw_caveats(explorer, draw_filters(explorer, bar.top + bar.height + 1));
    struct area rows = {y, height - 2 - y};
    explorer->busy_area = (struct area){0};
    if (explorer->pane == PANE_FUNCTIONS)
        rows = pane_draw_busy(explorer, rows);
    if (explorer->pane == PANE_FLAME && explorer_current(explorer))
        pane_draw_flame(explorer, rows);
    else
        pane_draw_table(explorer, rows);
    draw_detail(explorer, height - 2);
}

void screen_draw(struct explorer *explorer)
{
    struct canvas *canvas = explorer->canvas;
    canvas_clear(canvas);
    if (canvas->width < WIDTH_MIN || canvas->height < HEIGHT_MIN) {
        canvas_print(canvas, 0, 0, INK_PLAIN, "Needs %dx%d; q quits", WIDTH_MIN, HEIGHT_MIN);
    } else {
        draw_title(explorer);
        if (explorer->pane == PANE_HELP)
            help_draw(canvas);
        else
            draw_body(explorer);
        draw_last_line(explorer);
    }
    canvas_show(canvas);
}
