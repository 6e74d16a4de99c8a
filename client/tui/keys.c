#include "client/tui/keys.h"

#include <curses.h>

#include "client/model/pattern-spelling.h"
#include "client/tui/busy.h"
#include "client/tui/navigation.h"
#include "client/tui/pane.h"
#include "client/tui/timeline-bar.h"
#include "client/tui/tree-rows.h"
#include "client/tui/wait-keys.h"

#define ESCAPE 0x1b
#define DELETE 0x7f
#define CONTROL(letter) ((letter)&0x1f)
#define SEARCH_MAX_BYTES 256
#define WHEEL_ROWS 3

static void toggle_pane(struct explorer *explorer, enum pane pane)
{
    explorer_show_pane(explorer, explorer->pane == pane ? explorer->tab : pane);
}

/* Returns the ids of the functions on the path to `row`, outermost first. Without `whole_path`, or
 * in a pane that is not a tree or a flame graph, it returns only the row's own function. */
static GArray *calls_of(const struct explorer *explorer, const struct row *row, bool whole_path)
{
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_array_append_vals(functions, &row->function, 1);
    while (whole_path && row->parent) {
        row = explorer_row(explorer, (int)row->parent - 1);
        if (!explorer->is_inverted)
            g_array_prepend_vals(functions, &row->function, 1);
        else if (row->parent)
            g_array_append_vals(functions, &row->function, 1);
    }
    return functions;
}

static void toggle_pattern(struct explorer *explorer, enum pattern_effect effect, bool whole_path)
{
    const struct row *row = explorer_current(explorer);
    if (!row || !row->function)
        return;
    if (effect == PATTERN_SKIP && !*view_function(explorer->view, row->function)->module) {
        explorer_show_message(explorer, "Only a function can be skipped.");
        return;
    }
    /* A path's skip removes its last step, but in an inverted path the row is the first. */
    whole_path &= effect != PATTERN_SKIP || !explorer->is_inverted;
    g_autoptr(GArray) functions = calls_of(explorer, row, whole_path);
    g_auto(GStrv) texts = pattern_spell_calls(explorer->view, functions);
    explorer->cursors[explorer->pane].key = row->key;
    g_autoptr(GError) error = NULL;
    if (!*texts) {
        explorer_show_message(explorer, "No pattern can match this name: pick threads with t.");
    } else if (!choices_toggle_patterns(explorer_change_choices(explorer), effect, texts, &error)) {
        choices_undo(&explorer->choices);
        explorer_show_message(explorer, "%s", error->message);
    } else if (!*view_function(explorer->view, g_array_index(functions, uint32_t, 0))->module) {
        /* The pattern starts with a root, which exists only under this grouping. */
        explorer->choices.filters->by = explorer->filters->by;
    }
}

static void remove_filters(struct explorer *explorer)
{
    struct choices *choices = explorer_change_choices(explorer);
    bool had_waits = explorer_has_waits(explorer);
    filters_free(choices->filters);
    choices->filters = filters_new();
    g_array_set_size(choices->tids, 0);
    choices_remove_picks(choices);
    choices->shows_idle = false;
    if (had_waits && !explorer->data.given->wall && choices->window.is_history)
        choices_show_waits(choices, false);
}

static bool has_pattern_from_a_root(const struct view *view)
{
    for (guint i = 0; i < view->patterns->len; i++) {
        const struct pattern *pattern = view->patterns->pdata[i];
        for (uint32_t id = 1; pattern->step_count > 1 && id <= view_function_count(view); id++) {
            const struct function *function = view_function(view, id);
            if (function->kind == FUNCTION_PROCESS &&
                strcmp(function->name, pattern->steps[0]) == 0)
                return true;
        }
    }
    return false;
}

/* The groupings that look most like the default come last. */
static void change_grouping(struct explorer *explorer, int direction)
{
    static const enum grouping order[GROUPING_COUNT] = {
        GROUP_BY_PROCESS, GROUP_BY_PID, GROUP_BY_CONTAINER, GROUP_BY_UNIT,  GROUP_BY_USER,
        GROUP_BY_THREAD,  GROUP_BY_TID, GROUP_BY_NONE,      GROUP_BY_LABEL,
    };
    int at = 0;
    while (order[at] != explorer->filters->by)
        at++;
    explorer_change_choices(explorer)->by =
        order[(at + direction + GROUPING_COUNT) % GROUPING_COUNT];
    explorer->cursors[PANE_BUSY] = (struct cursor){0};
    if (has_pattern_from_a_root(explorer->view))
        explorer_show_message(
            explorer, "A filter's path starts at a root of the last grouping: u goes back.");
}

static void toggle_runtime(struct explorer *explorer)
{
    if (explorer->data.given->show_runtime)
        explorer_show_message(explorer, "--show-runtime was given: start top without it to fold.");
    else
        explorer_change_choices(explorer)->filters->show_runtime ^= TRUE;
}

static void undo(struct explorer *explorer)
{
    if (choices_undo(&explorer->choices))
        explorer->views_are_stale = true;
    else
        explorer_show_message(explorer,
                              "Nothing to undo; v lists the filters, and x removes them.");
}

static bool handle_filter_key(struct explorer *explorer, int key)
{
    static const char letters[] = {[PATTERN_FOCUS] = 'f',
                                   [PATTERN_HIDE] = 'h',
                                   [PATTERN_COLLAPSE] = 'z',
                                   [PATTERN_SKIP] = 'd',
                                   [PATTERN_HIGHLIGHT] = 'c'};
    for (enum pattern_effect effect = 0; effect < G_N_ELEMENTS(letters); effect++) {
        if (key == letters[effect] || key == g_ascii_toupper(letters[effect])) {
            toggle_pattern(explorer, effect, key == letters[effect]);
            return true;
        }
    }
    if (key == 'x')
        remove_filters(explorer);
    else if (key == 'u')
        undo(explorer);
    else if (key == 'r')
        toggle_runtime(explorer);
    else if (key == 'b' || key == 'B')
        change_grouping(explorer, key == 'b' ? 1 : -1);
    else
        return false;
    return true;
}

static void set_window(struct explorer *explorer, struct time_window window)
{
    const struct time_window *earlier = &explorer->choices.window;
    if (memcmp(&window.span, &earlier->span, sizeof window.span) != 0 ||
        memcmp(&window.chosen, &earlier->chosen, sizeof window.chosen) != 0 ||
        window.follows != earlier->follows)
        explorer_change_choices(explorer)->window = window;
    else
        explorer_show_message(explorer, "The time range is at its limit.");
}

static void choose_range(struct explorer *explorer, struct range range)
{
    struct time_window window = explorer->choices.window;
    time_window_choose(&window, range, explorer->bounds);
    set_window(explorer, window);
}

static bool is_zoom_key(int key)
{
    return key == '+' || key == '=' || key == '-';
}

static bool handle_time_key(struct explorer *explorer, int key)
{
    struct time_window window = explorer->choices.window;
    if (key == '[' || key == ']')
        time_window_move_chosen(&window, key == '[' ? -1 : 1, explorer->bounds);
    else if (key == '{' || key == '}')
        time_window_resize_chosen(&window, key == '{' ? -1 : 1, explorer->bounds);
    else if (key == '<' || key == '>')
        time_window_move_span(&window, key == '<' ? -1 : 1, explorer->bounds);
    else if (is_zoom_key(key))
        time_window_zoom(&window, key == '-' ? 1 : -1, explorer->bounds);
    else if (key == 'p' && window.follows)
        time_window_pause(&window, explorer->bounds);
    else if (key == 'p' && window.is_history)
        time_window_follow(&window);
    else
        return false;
    set_window(explorer, window);
    return true;
}

static void pick_thread(struct explorer *explorer, uint32_t tid, bool alone)
{
    struct choices *choices = explorer_change_choices(explorer);
    bool was_alone = choices->tids->len == 1 && choices_has_thread(choices, tid);
    if (alone && !was_alone)
        g_array_set_size(choices->tids, 0);
    choices_toggle_thread(choices, tid);
    if (alone)
        explorer_show_pane(explorer, explorer->tab);
}

static void pick_consumer(struct explorer *explorer, const struct consumer *consumer)
{
    choices_toggle_pick(explorer_change_choices(explorer), explorer->filters->by, consumer);
    explorer_show_pane(explorer, explorer->tab);
}

static void activate(struct explorer *explorer, int key)
{
    const struct row *row = explorer_current(explorer);
    if (!row)
        return;
    if (explorer->pane == PANE_THREADS && !row->number) {
        explorer_show_message(explorer, "These threads are pooled: w picks their program.");
    } else if (explorer->pane == PANE_THREADS) {
        pick_thread(explorer, row->number, key != ' ');
    } else if (explorer->pane == PANE_BUSY) {
        pick_consumer(explorer, &row->consumer);
    } else if (explorer->pane == PANE_FILTERS) {
        g_ptr_array_remove_index(explorer_change_choices(explorer)->filters->patterns,
                                 row->number - 1);
    } else if (explorer->pane == PANE_WAITS) {
        wait_keys_show_stacks(explorer);
    } else if (explorer->pane == PANE_TREE || (explorer->pane == PANE_STALL && row->has_children)) {
        navigation_set_open(explorer, !row->is_open);
    } else if (explorer->pane == PANE_FLAME) {
        navigation_zoom(explorer);
    } else if (explorer->pane == PANE_SOURCE) {
        navigation_to_next_hottest(explorer);
    } else if (row->function) {
        explorer_show_pane(explorer, PANE_CALLERS);
    }
}

static void go_back(struct explorer *explorer)
{
    if (explorer->pane >= PANE_TAB_COUNT) {
        explorer_show_pane(explorer, explorer->tab);
    } else if (explorer->search->len) {
        g_string_truncate(explorer->search, 0);
    } else if (explorer->pane == PANE_FLAME && explorer->zoom->len) {
        g_array_set_size(explorer->zoom, 0);
        explorer->rows_are_stale = true;
    } else if (range_length_ns(explorer->choices.window.chosen)) {
        choose_range(explorer, (struct range){0});
    }
}

static bool is_enter(int key)
{
    return key == '\n' || key == '\r' || key == KEY_ENTER;
}

/* `key` may be one byte of a UTF-8 character, because input arrives one byte at a time. */
static void handle_search_key(struct explorer *explorer, int key)
{
    GString *search = explorer->search;
    if (is_enter(key)) {
        explorer->is_typing = false;
        if (explorer->pane == PANE_TREE && !explorer->is_inverted)
            tree_rows_open_matches(explorer);
        if (search->len && explorer_update(explorer, NULL))
            navigation_to_match(explorer, 0);
    } else if (key == ESCAPE || key == CONTROL('u')) {
        explorer->is_typing = key != ESCAPE;
        g_string_truncate(search, 0);
    } else if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
        const char *last = g_utf8_find_prev_char(search->str, search->str + search->len);
        g_string_truncate(search, last ? last - search->str : 0);
    } else if (key >= ' ' && key <= UINT8_MAX && search->len < SEARCH_MAX_BYTES) {
        g_string_append_c(search, (char)key);
    }
}

static void handle_click(struct explorer *explorer, int y, int x)
{
    int index = pane_row_at(explorer, y, x);
    int line = y - explorer->busy_area.top;
    struct area bar = explorer->timeline_bar_area;
    if (y >= bar.top && y < bar.top + bar.height) {
        explorer->drag_x = x;
    } else if (y == explorer->tabs_y && x < explorer->tab_ends[explorer_tab_count(explorer) - 1]) {
        enum pane pane = 0;
        while (x >= explorer->tab_ends[pane])
            pane++;
        explorer_show_pane(explorer, pane);
    } else if (line >= 0 && line < explorer->busy_area.height &&
               line < (int)busy_consumers(explorer)->len) {
        pick_consumer(explorer, &g_array_index(busy_consumers(explorer), struct consumer, line));
    } else if (index == explorer->cursors[explorer->pane].index) {
        activate(explorer, ' ');
    } else if (index >= 0) {
        explorer_move_to(explorer, index, 1);
    }
}

/* getmouse() returns queued events latest first, so they are handled in reverse. */
static void handle_mouse(struct explorer *explorer)
{
    MEVENT events[8];
    size_t count = 0;
    while (count < G_N_ELEMENTS(events) && getmouse(&events[count]) == OK)
        count++;
    while (count && explorer->pane != PANE_HELP && explorer_update(explorer, NULL)) {
        const MEVENT *event = &events[--count];
        if (event->bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED))
            navigation_vertically(explorer,
                                  event->bstate & BUTTON4_PRESSED ? -WHEEL_ROWS : WHEEL_ROWS);
        if (event->bstate & BUTTON1_PRESSED)
            handle_click(explorer, event->y, event->x);
        if ((event->bstate & BUTTON1_RELEASED) && explorer->drag_x >= 0) {
            const struct stall *stall = event->x == explorer->drag_x
                                            ? timeline_bar_stall_at(explorer, event->y, event->x)
                                            : NULL;
            if (stall)
                wait_keys_choose_stall(explorer, stall);
            else
                choose_range(explorer, timeline_bar_range_at(explorer, explorer->drag_x, event->x));
            explorer->drag_x = -1;
        }
    }
}

static bool handle_move_key(struct explorer *explorer, int key)
{
    int page = MAX(explorer->rows_area.height - 1, 1);
    int all = (int)explorer->rows->len;
    if (key == KEY_UP || key == 'k' || key == KEY_DOWN || key == 'j')
        navigation_vertically(explorer, key == KEY_UP || key == 'k' ? -1 : 1);
    else if (key == KEY_PPAGE || key == KEY_NPAGE)
        navigation_vertically(explorer, key == KEY_PPAGE ? -page : page);
    else if (key == KEY_HOME || key == 'g' || key == KEY_END || key == 'G')
        navigation_vertically(explorer, key == KEY_HOME || key == 'g' ? -all : all);
    else if (key == KEY_LEFT || key == KEY_RIGHT)
        navigation_sideways(explorer, key == KEY_LEFT ? -1 : 1);
    else if (key == 'n' || key == 'N')
        navigation_to_match(explorer, key == 'n' ? 1 : -1);
    else if (key == 'e')
        navigation_along_heaviest_path(explorer);
    else
        return false;
    return true;
}

static void handle_pane_key(struct explorer *explorer, int key)
{
    int tabs = explorer_tab_count(explorer);
    if (key >= '1' && key < '1' + tabs) {
        explorer_show_pane(explorer, key - '1');
    } else if (key == '\t' || key == KEY_BTAB) {
        explorer_show_pane(explorer, (explorer->tab + (key == '\t' ? 1 : tabs - 1)) % tabs);
    } else if (key == 's') {
        explorer_show_pane(explorer, PANE_SOURCE);
    } else if (key == 't' || key == 'v' || key == '?') {
        toggle_pane(explorer, key == 't' ? PANE_THREADS : key == 'v' ? PANE_FILTERS : PANE_HELP);
    } else if (key == 'w') {
        toggle_pane(explorer, PANE_BUSY);
    } else if (key == 'i') {
        explorer->is_inverted = !explorer->is_inverted;
        explorer->cursors[PANE_TREE] = explorer->cursors[PANE_FLAME] = (struct cursor){0};
        explorer_show_pane(explorer, explorer->tab == PANE_FLAME ? PANE_FLAME : PANE_TREE);
    } else if (key == 'o') {
        explorer->sorts_by_total = !explorer->sorts_by_total;
        explorer->cursors[PANE_FUNCTIONS] = (struct cursor){0};
        explorer->rows_are_stale = true;
    } else if (key == '/') {
        explorer->is_typing = true;
        g_string_truncate(explorer->search, 0);
    } else if (key == ESCAPE) {
        go_back(explorer);
    } else if (is_enter(key) || key == ' ') {
        activate(explorer, key);
    } else if (key == CONTROL('l')) {
        clearok(stdscr, TRUE);
    }
}

/* Swallows escape sequences that terminfo does not know, so that their letters do not act as
 * keys. */
static int read_key(void)
{
    int key = getch();
    int next = key == ESCAPE ? getch() : ERR;
    if (next == ERR)
        return key;
    if (next != '[' && next != 'O') {
        ungetch(next);
        return key;
    }
    do
        next = getch();
    while (next >= ' ' && next < '@');
    return 0;
}

/* Handles a run of zoom keys at once. Over a month, the views for each step would take a second. */
static void handle_zoom_keys(struct explorer *explorer, int key)
{
    for (; is_zoom_key(key); key = getch())
        handle_time_key(explorer, key);
    if (key != ERR)
        ungetch(key);
}

enum key_result keys_handle_next(struct explorer *explorer)
{
    int key = read_key();
    if (key == ERR)
        return KEYS_NONE;
    g_clear_pointer(&explorer->message, g_free);
    if (key == KEY_RESIZE) {
        canvas_measure(explorer->canvas);
        explorer->views_are_stale = true;
    } else if (key == KEY_MOUSE) {
        handle_mouse(explorer);
    } else if (explorer->is_typing) {
        handle_search_key(explorer, key);
    } else if (key == 'q') {
        return KEYS_QUIT;
    } else if (is_zoom_key(key)) {
        handle_zoom_keys(explorer, key);
    } else if (!handle_move_key(explorer, key) && !handle_filter_key(explorer, key) &&
               !handle_time_key(explorer, key) && !wait_keys_handle(explorer, key)) {
        handle_pane_key(explorer, key);
    }
    return KEYS_HANDLED;
}
