#include "client/output/text/table.h"

#include <math.h>
#include <string.h>

#include "client/output/text/highlight.h"
#include "client/output/text/shorten.h"
#include "client/present/format.h"

#define GAP_WIDTH 2
#define PERCENT_WIDTH 6
#define MARK_WIDTH 2
#define NAME_WIDTH_MIN 20
/* This limit applies however wide the terminal is, so that a name stays near its module. */
#define NAME_WIDTH_MAX 100

struct table {
    const struct terminal *terminal;
    enum table_order order;
    const char *heading;
    int64_t whole_ns;
    bool has_waits;
    bool has_modules; /* some row shows a module */
    int time_width;
    int bar_width;    /* 0 hides the bar */
    int module_width; /* 0 hides the module */
    int mark_width;   /* 0 when nothing is highlighted */
    int name_width;
    int widest_name;
    GArray *rows; /* struct table_row, whose strings are in `text`. A heading has NULL guides */
    GStringChunk *text;
};

static int widest_module(const struct view *view, int limit)
{
    int widest = strlen("module");
    for (uint32_t id = view_function_count(view); id > 0 && widest < limit; id--)
        widest = MAX(widest, (int)strlen(function_shown_module(view_function(view, id))));
    return MIN(widest, limit);
}

/* Names get priority. As the terminal narrows, the bar shrinks and disappears, and then the module
 * column disappears. */
static void choose_widths(struct table *table, const struct view *view)
{
    int columns = table->terminal->columns ?: G_MAXINT;
    bool has_kernel = table->order == TABLE_TOTAL_THEN_KERNEL;
    int times = (table->order == TABLE_TOTAL_ONLY || has_kernel ? 1 : 2) + table->has_waits;
    table->time_width = MAX(strlen(format_milliseconds(table->whole_ns).text), strlen("total ms"));
    table->bar_width = columns >= 110 ? 10 : columns >= 80 && times < 3 ? 5 : 0;
    table->module_width =
        columns < 70 || has_kernel ? 0 : widest_module(view, CLAMP(columns / 7, 12, 28));

    for (guint i = 0; i < view->patterns->len; i++)
        if (((const struct pattern *)view->patterns->pdata[i])->colour)
            table->mark_width = MARK_WIDTH;

    int used = times * (table->time_width + GAP_WIDTH) + PERCENT_WIDTH + GAP_WIDTH;
    used += table->mark_width + (has_kernel ? PERCENT_WIDTH + GAP_WIDTH : 0);
    used += table->bar_width ? table->bar_width + 1 : 0;
    if (columns - used - table->module_width - GAP_WIDTH < NAME_WIDTH_MIN)
        table->module_width = 0;
    used += table->module_width ? table->module_width + GAP_WIDTH : 0;
    table->name_width = CLAMP(columns - used, NAME_WIDTH_MIN, NAME_WIDTH_MAX);
}

struct table *table_new(const struct terminal *terminal, const struct view *view,
                        enum table_order order, const char *heading)
{
    struct table *table = g_new(struct table, 1);
    *table = (struct table){
        .terminal = terminal,
        .order = order,
        .heading = heading,
        .whole_ns = view_path(view, 0)->total_ns,
        .has_waits = view->summary.off_cpu_ns > 0,
        .widest_name = terminal_width(heading),
        .rows = g_array_new(FALSE, FALSE, sizeof(struct table_row)),
        .text = g_string_chunk_new(4096),
    };
    choose_widths(table, view);
    return table;
}

void table_free(struct table *table)
{
    if (!table)
        return;
    g_array_unref(table->rows);
    g_string_chunk_free(table->text);
    g_free(table);
}

int table_name_width(const struct table *table)
{
    return table->name_width;
}

enum style table_style(const struct function *function)
{
    static const enum style styles[] = {
        [FUNCTION_USER] = STYLE_PLAIN,      [FUNCTION_KERNEL] = STYLE_KERNEL,
        [FUNCTION_PROCESS] = STYLE_STRONG,  [FUNCTION_INCOMPLETE] = STYLE_WARNING,
        [FUNCTION_OFF_CPU] = STYLE_WAITING,
    };
    return styles[function->kind];
}

void table_set_whole(struct table *table, int64_t whole_ns)
{
    table->whole_ns = whole_ns;
}

void table_add_heading(struct table *table, const char *heading)
{
    g_array_append_vals(table->rows, &(struct table_row){.name = heading}, 1);
    table->widest_name = MAX(table->widest_name, terminal_width(heading));
}

static int text_width(const struct table_row *row)
{
    return terminal_width(row->guides) + terminal_width(row->name) + terminal_width(row->detail);
}

void table_add(struct table *table, const struct table_row *row)
{
    g_autofree char *module =
        shorten_text(table->terminal, row->module && table->module_width ? row->module : "",
                     table->module_width);
    table->has_modules |= *module != '\0';
    struct table_row kept = *row;
    kept.guides = g_string_chunk_insert_const(table->text, row->guides);
    kept.name = g_string_chunk_insert_const(table->text, row->name);
    kept.module = g_string_chunk_insert_const(table->text, module);
    kept.detail = row->detail ? g_string_chunk_insert_const(table->text, row->detail) : "";
    g_array_append_val(table->rows, kept);
    table->widest_name = MAX(table->widest_name, text_width(&kept));
}

guint table_row_count(const struct table *table)
{
    return table->rows->len;
}

static void append_spaces(GString *line, int count)
{
    for (; count > 0; count--)
        g_string_append_c(line, ' ');
}

static void append_number(const struct table *table, GString *line, int width, enum style style,
                          const char *text)
{
    append_spaces(line, width - (int)strlen(text));
    terminal_append(table->terminal, line, style, text);
}

static void append_time(const struct table *table, GString *line, enum style style, int64_t time_ns)
{
    append_number(table, line, table->time_width, style,
                  time_ns ? format_milliseconds(time_ns).text : "");
    append_spaces(line, GAP_WIDTH);
}

static double share_of(const struct table *table, int64_t time_ns)
{
    return table->whole_ns ? (double)time_ns / (double)table->whole_ns : 0;
}

static void append_bar(const struct table *table, GString *line, const struct table_row *row,
                       int64_t time_ns)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    bool unicode = table->terminal->unicode;
    double share = share_of(table, time_ns);
    long left = unicode ? MAX(lround(share * table->bar_width * 8), time_ns > 0)
                        : lround(share * table->bar_width) * 8;
    g_autoptr(GString) bar = g_string_new(NULL);
    for (; left > 0; left -= 8)
        g_string_append(bar, unicode ? eighths[MIN(left, 8)] : "#");

    enum style heat = share >= 0.5 ? STYLE_HOT : share >= 0.1 ? STYLE_WARM : STYLE_COOL;
    append_spaces(line, 1);
    terminal_append(table->terminal, line,
                    row->off_cpu_ns > row->total_ns / 2 ? STYLE_WAITING : heat, bar->str);
    append_spaces(line, table->bar_width - terminal_width(bar->str));
}

static void append_kernel_share(const struct table *table, GString *line,
                                const struct table_row *row)
{
    append_number(
        table, line, PERCENT_WIDTH, STYLE_KERNEL,
        row->kernel_ns ? format_percent(row->kernel_ns, row->total_ns - row->off_cpu_ns).text : "");
    append_spaces(line, GAP_WIDTH);
}

static void append_name(const struct table *table, GString *line, const struct table_row *row)
{
    enum style style = row->colour ? highlight_style(row->colour) : row->style;
    if (table->mark_width) {
        terminal_append(table->terminal, line, row->colour ? style : STYLE_PLAIN,
                        highlight_mark(table->terminal, row->colour));
        append_spaces(line, table->mark_width - 1);
    }
    terminal_append(table->terminal, line, STYLE_FAINT, row->guides);
    terminal_append(table->terminal, line, style, row->name);
    terminal_append(table->terminal, line, STYLE_FAINT, row->detail);
    if (!table->module_width || !*row->module)
        return;
    append_spaces(line, table->widest_name - text_width(row) + GAP_WIDTH);
    terminal_append(table->terminal, line, STYLE_FAINT, row->module);
}

static void print_row(const struct table *table, const struct table_row *row)
{
    g_autoptr(GString) line = g_string_new(NULL);
    bool by_self = table->order == TABLE_SELF_THEN_TOTAL;
    int64_t first_ns = by_self ? row->self_ns : row->total_ns;
    enum style style = row->style == STYLE_FAINT ? STYLE_FAINT : STYLE_PLAIN;
    append_time(table, line, style, first_ns);
    append_number(table, line, PERCENT_WIDTH, style,
                  first_ns ? format_percent(first_ns, table->whole_ns).text : "");
    if (table->bar_width)
        append_bar(table, line, row, first_ns);
    append_spaces(line, GAP_WIDTH);

    if (by_self)
        append_time(table, line, style, row->total_ns);
    else if (table->order == TABLE_TOTAL_THEN_SELF)
        append_time(table, line, share_of(table, row->self_ns) >= 0.05 ? STYLE_STRONG : style,
                    row->self_ns);
    else if (table->order == TABLE_TOTAL_THEN_KERNEL)
        append_kernel_share(table, line, row);
    if (table->has_waits)
        append_time(table, line, STYLE_WAITING, row->off_cpu_ns);
    append_name(table, line, row);
    fprintf(table->terminal->file, "%s\n", line->str);
}

static void print_headings(const struct table *table, const char *heading)
{
    bool by_self = table->order == TABLE_SELF_THEN_TOTAL;
    int width = table->time_width;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%*s  %*s", width, by_self ? "self ms" : "total ms", PERCENT_WIDTH, "%");
    append_spaces(text, (table->bar_width ? table->bar_width + 1 : 0) + GAP_WIDTH);
    if (table->order == TABLE_TOTAL_THEN_KERNEL)
        g_string_append(text, "kernel  ");
    else if (table->order != TABLE_TOTAL_ONLY)
        g_string_append_printf(text, "%*s  ", width, by_self ? "total ms" : "self ms");
    if (table->has_waits)
        g_string_append_printf(text, "%*s  ", width, "wait ms");
    append_spaces(text, table->mark_width);
    if (table->has_modules)
        g_string_append_printf(text, "%-*s  module", table->widest_name, heading);
    else
        g_string_append(text, heading);

    g_autoptr(GString) line = g_string_new(NULL);
    terminal_append(table->terminal, line, STYLE_FAINT, text->str);
    fprintf(table->terminal->file, "%s\n", line->str);
}

void table_print(const struct table *table)
{
    print_headings(table, table->heading);
    for (guint i = 0; i < table->rows->len; i++) {
        const struct table_row *row = &g_array_index(table->rows, struct table_row, i);
        if (row->guides) {
            print_row(table, row);
        } else {
            fputc('\n', table->terminal->file);
            print_headings(table, row->name);
        }
    }
}
