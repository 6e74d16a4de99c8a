#include "client/tui/pane.h"

#include <math.h>

#include "client/output/text/highlight.h"
#include "client/output/text/shorten.h"
#include "client/present/format.h"
#include "client/present/view-description.h"
#include "client/tui/busy.h"
#include "client/tui/wait-rows.h"

#define NARROW_COLUMNS 70
#define WIDE_COLUMNS 110
/* A flame graph box narrower than this shows only the start of a name. In so few columns, that says
 * more than the name with its middle cut out. */
#define BOX_SHORTENS_FROM 16
#define PERCENT_WIDTH 7
#define MILLISECONDS_WIDTH 11
#define RIGHT_TEXT_MAX_WIDTH 24
#define BUSY_RIGHT_MIN_WIDTH 9
#define NAME_MIN_WIDTH 24
/* The number of rows that stay visible above and below the cursor. */
#define SCROLL_MARGIN 3
/* The busiest consumers take 1/BUSY_PARTS of the lines above the functions, up to a limit. */
#define BUSY_PARTS 4
#define BUSY_LINES_MAX 10

/* The x position at which each column begins, or 0 if the column is hidden. */
struct columns {
    int ms_width;
    int self_ms;
    int self_percent;
    int total_ms;
    int total_percent;
    int bar;
    int bar_width;
    int text;
    int right_text;
    int skipped_prefix; /* characters cut from the left of a tree that is too deep to fit */
};

static int take_column(int *x, bool is_shown, int width)
{
    *x += is_shown ? width : 0;
    return is_shown ? *x - width : 0;
}

/* True if the rows are labelled with processes or threads, not with modules. */
static bool has_labels(enum pane pane)
{
    return pane == PANE_THREADS || pane == PANE_BUSY || pane == PANE_STALL;
}

static int measure_right_texts(const struct explorer *explorer)
{
    int width = 0;
    for (int i = 0; i < (int)explorer->rows->len; i++)
        width = MAX(width, (int)strlen(explorer_row(explorer, i)->right_text ?: ""));
    int room = has_labels(explorer->pane) ? explorer->canvas->width / 3
                                          : MIN(RIGHT_TEXT_MAX_WIDTH, explorer->canvas->width / 5);
    return width ? MIN(MAX(width, has_labels(explorer->pane) ? BUSY_RIGHT_MIN_WIDTH : 7), room) : 0;
}

static struct columns lay_out(const struct explorer *explorer)
{
    enum pane pane = explorer->pane;
    int width = explorer->canvas->width;
    bool has_time = pane != PANE_FILTERS;
    bool has_self = has_time && !has_labels(pane) && pane != PANE_WAITS;
    bool leads_with_self = pane == PANE_FUNCTIONS && !explorer->sorts_by_total;
    bool is_wide = width >= WIDE_COLUMNS;
    bool has_badges = pane == PANE_WAITS || pane == PANE_STALL;

    /* Many threads that wait together can have over a thousand seconds. */
    int ms_width =
        MAX((int)strlen(format_milliseconds(explorer->whole_ns).text) + 1, MILLISECONDS_WIDTH);
    struct columns columns = {.ms_width = ms_width, .bar_width = is_wide && !has_badges ? 12 : 6};
    int x = 1;
    columns.self_ms = take_column(&x, leads_with_self || (has_self && is_wide), ms_width);
    columns.self_percent = take_column(&x, has_self, PERCENT_WIDTH);
    columns.total_ms = take_column(
        &x, has_time && (is_wide || !(leads_with_self || pane == PANE_SOURCE)), ms_width);
    columns.total_percent =
        take_column(&x, has_time && (!has_badges || width >= NARROW_COLUMNS), PERCENT_WIDTH);
    x++;
    columns.bar = take_column(&x, has_time && width >= (has_badges ? WIDE_COLUMNS : NARROW_COLUMNS),
                              columns.bar_width);
    columns.text = x + 3;
    columns.right_text = width - 1 -
                         (width >= (pane == PANE_TREE ? WIDE_COLUMNS : NARROW_COLUMNS)
                              ? measure_right_texts(explorer)
                              : 0);

    const struct row *current = explorer_current(explorer);
    if (pane == PANE_TREE && current)
        columns.skipped_prefix = MAX(terminal_width(current->prefix) -
                                         (columns.right_text - columns.text - NAME_MIN_WIDTH),
                                     0);
    return columns;
}

static void put_figure(struct canvas *canvas, int y, int x, int width, enum ink ink,
                       const char *text)
{
    if (x)
        canvas_print(canvas, y, x, ink, "%*s", width, text);
}

/* Once a source file's heading has scrolled out of sight, this repeats it above the source lines.
 * If there is a warning about the file, it draws the warning instead. */
static void draw_file_title(struct explorer *explorer, int y, int x)
{
    struct canvas *canvas = explorer->canvas;
    int index = explorer->cursors[PANE_SOURCE].index;
    while (index > 0 && explorer_row(explorer, index)->kind != ROW_HEADING)
        index--;
    if (index >= explorer->cursors[PANE_SOURCE].scroll)
        return;
    const struct row *next = explorer_row(explorer, index + 1);
    if (next->ink == INK_WARNING)
        canvas_put_start(canvas, y, x, MAX(canvas->width - 1 - x, 1), INK_WARNING, next->text);
    else
        canvas_put_name(canvas, y, x, canvas->width - 1 - x, INK_ACCENT,
                        explorer_row(explorer, index)->text);
}

static void draw_headings(struct explorer *explorer, const struct columns *columns, int y)
{
    static const char *const titles[PANE_COUNT][2] = {
        [PANE_FUNCTIONS] = {"function", "module"},
        [PANE_TREE] = {"", "module"},
        [PANE_CALLERS] = {"% of this function", "where"},
        [PANE_SOURCE] = {" line", ""},
        [PANE_THREADS] = {"        tid  thread", "process"},
        [PANE_STALL] = {"  state    in", "threads"},
    };
    struct canvas *canvas = explorer->canvas;
    bool is_stall = explorer->pane == PANE_STALL;
    put_figure(canvas, y, columns->self_ms, columns->ms_width, INK_FAINT, "self ms");
    put_figure(canvas, y, columns->self_percent, PERCENT_WIDTH, INK_FAINT, "self");
    put_figure(canvas, y, columns->total_ms, columns->ms_width, INK_FAINT,
               is_stall ? "ms each" : "total ms");
    put_figure(canvas, y, columns->total_percent, PERCENT_WIDTH, INK_FAINT,
               is_stall ? "of it" : "total");
    bool is_inverted = explorer->pane == PANE_TREE && explorer->is_inverted;
    const char *title = titles[explorer->pane][0];
    const char *right_title = titles[explorer->pane][1];
    if (explorer->pane == PANE_BUSY) {
        title = busy_title(explorer);
        right_title = busy_right_title(explorer);
    } else if (explorer->pane == PANE_WAITS) {
        title = wait_rows_title(explorer);
        right_title =
            explorer->filters->by == GROUP_BY_NONE ? "" : grouping_name(explorer->filters->by);
    }
    int x = canvas_put(canvas, y, columns->text, INK_FAINT,
                       is_inverted ? "what ran, and its callers" : title);
    if (explorer->pane == PANE_TREE && !is_inverted) {
        enum grouping by = explorer->filters->by;
        canvas_print(canvas, y, x, INK_FAINT, "%s, and what it calls",
                     by == GROUP_BY_NONE ? "all" : grouping_name(by));
    }
    if (explorer->pane == PANE_SOURCE)
        draw_file_title(explorer, y, columns->text + (int)strlen(" line  "));
    else if (columns->right_text < canvas->width - 1)
        canvas_put(canvas, y, columns->right_text, INK_FAINT, right_title);
}

static double share_of(const struct explorer *explorer, int64_t time_ns)
{
    return explorer->whole_ns ? MIN((double)time_ns / (double)explorer->whole_ns, 1) : 0;
}

static enum ink heat_ink(double share)
{
    return share >= 0.4 ? INK_HOT : share >= 0.1 ? INK_WARM : INK_COOL;
}

static void draw_heavy_bar(struct canvas *canvas, const struct columns *columns, int y,
                           double share, enum ink ink)
{
    int halves = (int)lround(2 * share * columns->bar_width);
    canvas_fill(canvas, y, columns->bar, halves / 2, ink, canvas_glyph(canvas, "━", "#"));
    if (halves % 2)
        canvas_put(canvas, y, columns->bar + halves / 2, ink, canvas_glyph(canvas, "╸", "+"));
}

/* In the functions and tree panes, the bar is a heavy line for self time, and a light line for the
 * rest of the total time. In other panes, all of the total time is heavy. */
static void draw_bar(struct explorer *explorer, const struct columns *columns,
                     const struct row *row, int y)
{
    struct canvas *canvas = explorer->canvas;
    bool shows_self = explorer->pane == PANE_FUNCTIONS || explorer->pane == PANE_TREE;
    double share = share_of(explorer, shows_self ? row->self_ns : row->total_ns);
    canvas_fill(canvas, y, columns->bar,
                (int)lround(share_of(explorer, row->total_ns) * columns->bar_width), INK_FAINT,
                canvas_glyph(canvas, "─", "-"));
    draw_heavy_bar(canvas, columns, y, share,
                   row->colour ? ink_of_colour(row->colour) : heat_ink(share));
}

static void draw_times(struct explorer *explorer, const struct columns *columns,
                       const struct row *row, int y)
{
    struct canvas *canvas = explorer->canvas;
    if (row->self_ns) {
        put_figure(canvas, y, columns->self_ms, columns->ms_width, INK_PLAIN,
                   format_milliseconds(row->self_ns).text);
        put_figure(canvas, y, columns->self_percent, PERCENT_WIDTH,
                   heat_ink(share_of(explorer, row->self_ns)),
                   format_percent(row->self_ns, explorer->whole_ns).text);
    }
    if (!row->total_ns)
        return;
    put_figure(canvas, y, columns->total_ms, columns->ms_width, INK_PLAIN,
               format_milliseconds(row->total_ns).text);
    put_figure(canvas, y, columns->total_percent, PERCENT_WIDTH, INK_PLAIN,
               format_percent(row->total_ns, explorer->whole_ns).text);
    if (columns->bar)
        draw_bar(explorer, columns, row, y);
}

static enum ink text_ink(const struct explorer *explorer, const struct row *row)
{
    if (explorer_matches(explorer, row->text))
        return INK_MATCH;
    if (explorer->pane == PANE_SOURCE && share_of(explorer, row->total_ns) >= 0.1)
        return heat_ink(share_of(explorer, row->total_ns));
    return row->colour ? ink_of_colour(row->colour) : row->ink;
}

/* A label such as "python3 billing.py" must not be shortened as if it were a dotted function name.
 */
static bool is_code(const struct explorer *explorer, const struct row *row)
{
    return row->function && view_function(explorer->view, row->function)->kind != FUNCTION_PROCESS;
}

static void draw_item(struct explorer *explorer, const struct columns *columns,
                      const struct row *row, int y)
{
    struct canvas *canvas = explorer->canvas;
    draw_times(explorer, columns, row, y);
    canvas_put(canvas, y, columns->text - 2, ink_of_colour(row->colour),
               highlight_mark(&canvas->terminal, row->colour));
    const char *prefix = row->prefix ?: "";
    prefix =
        g_utf8_offset_to_pointer(prefix, MIN(columns->skipped_prefix, g_utf8_strlen(prefix, -1)));
    int x = canvas_put(canvas, y, columns->text,
                       explorer->pane == PANE_WAITS ? INK_PLAIN : INK_FAINT, prefix);
    if (row->badge)
        x = canvas_print(canvas, y, x, row->badge_ink, "%-*s", BADGE_WIDTH, row->badge);
    typeof(canvas_put_name) *put = is_code(explorer, row) || explorer->pane == PANE_FILTERS
                                       ? canvas_put_name
                                       : canvas_put_label;
    if (explorer->pane == PANE_SOURCE)
        canvas_put_start(canvas, y, x, MAX(canvas->width - x, 1), text_ink(explorer, row),
                         row->text);
    else
        x = put(canvas, y, x, columns->right_text - 1 - x, text_ink(explorer, row), row->text);
    if (row->right_text && x < columns->right_text)
        (row->badge ? canvas_put_label : put)(canvas, y, columns->right_text,
                                              canvas->width - 1 - columns->right_text, INK_FAINT,
                                              row->right_text);
}

static void draw_row(struct explorer *explorer, const struct columns *columns,
                     const struct row *row, int y)
{
    struct canvas *canvas = explorer->canvas;
    if (row->kind == ROW_NOTE) {
        canvas_put(canvas, y, 2, row->ink, row->text ?: "");
    } else if (row->kind == ROW_HEADING) {
        g_autofree char *text = shorten_text(&canvas->terminal, row->text, canvas->width - 4);
        int x = canvas_put(canvas, y, 1, INK_ACCENT, text) + 1;
        canvas_fill(canvas, y, x, canvas->width - 1 - x, INK_FAINT, canvas_glyph(canvas, "┄", "."));
    } else if (row == explorer_current(explorer)) {
        canvas->background = BACKGROUND_CURSOR;
        canvas_fill(canvas, y, 0, canvas->width, INK_PLAIN, " ");
        canvas_put(canvas, y, 0, INK_ACCENT, canvas_glyph(canvas, "▌", ">"));
        draw_item(explorer, columns, row, y);
        canvas->background = BACKGROUND_NONE;
    } else {
        draw_item(explorer, columns, row, y);
    }
}

static int scroll_to(struct explorer *explorer, int line, int line_count)
{
    int *scroll = &explorer->cursors[explorer->pane].scroll;
    int height = explorer->rows_area.height;
    int margin = MIN(SCROLL_MARGIN, (height - 1) / 2);
    *scroll = CLAMP(*scroll, line + margin - height + 1, line - margin);
    *scroll = MAX(MIN(*scroll, line_count - height), 0);
    return *scroll;
}

void pane_draw_table(struct explorer *explorer, struct area area)
{
    struct columns columns = lay_out(explorer);
    if (explorer->pane != PANE_FILTERS)
        area = (struct area){area.top + 1, area.height - 1};
    explorer->rows_area = area;
    int count = (int)explorer->rows->len;
    int first = scroll_to(explorer, explorer->cursors[explorer->pane].index, count);
    if (explorer->pane != PANE_FILTERS && explorer_current(explorer))
        draw_headings(explorer, &columns, area.top - 1);
    for (int i = first; i < MIN(first + area.height, count); i++)
        draw_row(explorer, &columns, explorer_row(explorer, i), area.top + i - first);
}

/* Returns where the right texts of the first `count` consumers start, or the screen's edge. */
static int place_busy_right_texts(struct explorer *explorer, int count)
{
    int width = 0;
    for (int i = 0; i < count && explorer->canvas->width >= NARROW_COLUMNS; i++) {
        struct row row =
            busy_row(explorer, &g_array_index(busy_consumers(explorer), struct consumer, i));
        if (row.right_text)
            width = MAX(width, MAX((int)strlen(row.right_text), BUSY_RIGHT_MIN_WIDTH));
        row_clear(&row);
    }
    return explorer->canvas->width - 1 - MIN(width, explorer->canvas->width / 4);
}

/* The figures take the places of the table's first ones. With waits, there are only two. */
static void put_busy_figures(struct explorer *explorer, const struct columns *columns, int y,
                             enum ink share_ink, enum ink ink, const char *const texts[4])
{
    struct canvas *canvas = explorer->canvas;
    int x = 1 + columns->ms_width;
    put_figure(canvas, y, 1, columns->ms_width, ink, texts[0]);
    if (explorer_has_waits(explorer)) {
        put_figure(canvas, y, x, 2 * PERCENT_WIDTH, ink, texts[3]);
        return;
    }
    put_figure(canvas, y, x, PERCENT_WIDTH, share_ink, texts[1]);
    put_figure(canvas, y, x + PERCENT_WIDTH, PERCENT_WIDTH, ink, texts[2]);
}

/* Days of waiting have too many milliseconds for the column. */
static struct short_text format_waited(int64_t waited_ns)
{
    struct short_text exact = format_milliseconds(waited_ns);
    return strlen(exact.text) < 2 * PERCENT_WIDTH ? exact : format_duration(waited_ns);
}

static void draw_consumer(struct explorer *explorer, const struct columns *columns,
                          const struct consumer *consumer, int y)
{
    struct canvas *canvas = explorer->canvas;
    const struct summary *summary = &explorer->view->summary;
    double share = (double)(consumer->cpu_ns + consumer->off_cpu_ns) /
                   (double)MAX(summary->cpu_ns + summary->off_cpu_ns, 1);
    double load = 100 * (double)consumer->cpu_ns / (double)MAX(summary->data_ns, 1);
    g_autofree char *percent = g_strdup_printf("%.*f%%", load < 999.9, load);
    put_busy_figures(explorer, columns, y, heat_ink(share), INK_PLAIN,
                     (const char *const[]){format_milliseconds(consumer->cpu_ns).text,
                                           format_percent(consumer->cpu_ns, summary->cpu_ns).text,
                                           percent, format_waited(consumer->off_cpu_ns).text});
    if (columns->bar)
        draw_heavy_bar(canvas, columns, y, share, heat_ink(share));
    struct row row = busy_row(explorer, consumer);
    canvas_put_label(canvas, y, columns->text, columns->right_text - 1 - columns->text, row.ink,
                     row.text);
    if (row.right_text)
        canvas_put_label(canvas, y, columns->right_text, canvas->width - 1 - columns->right_text,
                         INK_FAINT, row.right_text);
    row_clear(&row);
}

struct area pane_draw_busy(struct explorer *explorer, struct area area)
{
    struct canvas *canvas = explorer->canvas;
    const GArray *consumers = busy_consumers(explorer);
    int count = MIN((int)consumers->len, MIN(area.height / BUSY_PARTS, BUSY_LINES_MAX));
    explorer->busy_area = (struct area){area.top + 1, count};
    if (!count)
        return area;
    struct columns columns = lay_out(explorer);
    columns.right_text = place_busy_right_texts(explorer, count);
    put_busy_figures(explorer, &columns, area.top, INK_FAINT, INK_FAINT,
                     (const char *const[]){"CPU ms", "share", "%CPU", "waited ms"});
    int x = canvas_put(canvas, area.top, columns.text, INK_FAINT, busy_title(explorer));
    if (count < (int)consumers->len)
        canvas_print(canvas, area.top, x, INK_FAINT, " (w: all %u)", consumers->len);
    if (columns.right_text < canvas->width - 1)
        canvas_put(canvas, area.top, columns.right_text, INK_FAINT, busy_right_title(explorer));
    for (int i = 0; i < count; i++)
        draw_consumer(explorer, &columns, &g_array_index(consumers, struct consumer, i),
                      area.top + 1 + i);
    return (struct area){area.top + 1 + count, area.height - 1 - count};
}

static enum ink box_ink(const struct explorer *explorer, const struct row *row)
{
    const struct function *function = view_function(explorer->view, row->function);
    if (row == explorer_current(explorer))
        return INK_BOX_CURSOR;
    if (explorer_matches(explorer, row->text))
        return INK_MATCH;
    if (row->colour)
        return INK_BOX_HIGHLIGHT + row->colour - 1;
    if (function->kind == FUNCTION_PROCESS || function->kind == FUNCTION_INCOMPLETE ||
        row->depth + 1 < (int)explorer->zoom->len)
        return INK_BOX_QUIET;
    if (function->kind != FUNCTION_USER)
        return function->kind == FUNCTION_KERNEL ? INK_BOX_KERNEL : INK_BOX_WAITING;
    uint64_t shade = explorer_key(0, function) >> 16;
    return function->is_script ? INK_BOX_SCRIPT + shade % INK_SCRIPT_SHADES
                               : INK_BOX_FLAME + shade % INK_FLAME_SHADES;
}

static void draw_box(struct explorer *explorer, const struct row *row, int y)
{
    struct canvas *canvas = explorer->canvas;
    enum ink ink = box_ink(explorer, row);
    canvas_fill(canvas, y, row->x, row->width, ink, " ");
    int x = canvas_put(canvas, y, row->x, ink, canvas_glyph(canvas, "▏", "|"));
    int end = row->x + row->width;
    if (row->colour && !canvas->terminal.colour && x < end)
        x = canvas_put(canvas, y, x, ink, highlight_mark(&canvas->terminal, row->colour));
    if (!is_code(explorer, row) && end - x > 2)
        x = canvas_put_start(canvas, y, x, end - x, ink, row->text);
    else if (end - x >= BOX_SHORTENS_FROM)
        x = canvas_put_name(canvas, y, x, end - x, ink, row->text);
    else if (end - x > 2)
        x = canvas_put_start(canvas, y, x, end - x, ink, shorten_to_method(row->text));
    struct short_text percent = format_percent(row->total_ns, explorer->whole_ns);
    if (end - x > PERCENT_WIDTH + 2)
        canvas_put(canvas, y, end - 1 - (int)strlen(percent.text), ink, percent.text);
}

static int box_line(const struct explorer *explorer, const struct row *row)
{
    const struct area *area = &explorer->rows_area;
    return area->top + area->height - 1 - row->depth + explorer->cursors[PANE_FLAME].scroll;
}

static void draw_legend(struct canvas *canvas, int y, const char *language)
{
    int x = canvas_print(canvas, y, 1, INK_BOX_SCRIPT, " %s ", language);
    x = canvas_put(canvas, y, x + 1, INK_BOX_FLAME, " native ");
    canvas_put(canvas, y, x + 1, INK_BOX_KERNEL, " kernel ");
}

void pane_draw_flame(struct explorer *explorer, struct area area)
{
    g_autofree char *language = view_description_script_languages(explorer->view);
    if (language && explorer->canvas->terminal.colour && area.height > 1) {
        draw_legend(explorer->canvas, area.top, language);
        area = (struct area){area.top + 1, area.height - 1};
    }
    explorer->rows_area = area;
    int levels = 0;
    for (int i = 0; i < (int)explorer->rows->len; i++)
        levels = MAX(levels, explorer_row(explorer, i)->depth + 1);
    scroll_to(explorer, explorer_current(explorer)->depth, levels);
    for (int i = 0; i < (int)explorer->rows->len; i++) {
        const struct row *row = explorer_row(explorer, i);
        int y = box_line(explorer, row);
        if (y >= area.top && y < area.top + area.height)
            draw_box(explorer, row, y);
        else if (y == area.top - 1)
            canvas_put(explorer->canvas, area.top, 0, INK_ACCENT,
                       canvas_glyph(explorer->canvas, "↑", "^"));
    }
}

int pane_row_at(const struct explorer *explorer, int y, int x)
{
    const struct area *area = &explorer->rows_area;
    if (y < area->top || y >= area->top + area->height)
        return -1;
    int listed = explorer->cursors[explorer->pane].scroll + y - area->top;
    for (int i = 0; i < (int)explorer->rows->len; i++) {
        const struct row *row = explorer_row(explorer, i);
        bool is_hit = row->width
                          ? box_line(explorer, row) == y && x >= row->x && x < row->x + row->width
                          : i == listed;
        if (is_hit && row->kind == ROW_ITEM)
            return i;
    }
    return -1;
}
