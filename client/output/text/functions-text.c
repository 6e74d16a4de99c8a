#include "client/output/text/functions-text.h"

#include "client/analysis/ranking.h"
#include "client/output/text/shorten.h"
#include "client/output/text/table.h"
#include "client/present/format.h"

#define SCREENFUL 30

static void add_function(const struct terminal *terminal, struct table *table,
                         enum function_rows rows, const struct ranked_row *ranked)
{
    const struct function *function = ranked->function;
    const struct function_time *time = &ranked->time;
    g_autofree char *name = rows == ROWS_OF_FUNCTIONS
                                ? shorten_label(terminal, function, table_name_width(table))
                                : shorten_text(terminal, function->name, table_name_width(table));
    struct table_row row = {
        .self_ns = time->self_ns,
        .total_ns = time->total_ns,
        .off_cpu_ns = time->off_cpu_ns,
        .guides = "",
        .name = name,
        .module = rows == ROWS_OF_MODULES ? NULL : function_shown_module(function),
        .style = table_style(function),
        .colour = time->colour,
    };
    table_add(table, &row);
}

void functions_text_print(const struct terminal *terminal, const struct view *view,
                          double min_percent)
{
    static const char *const nouns[][2] = {
        [ROWS_OF_FUNCTIONS] = {"function", "functions"},
        [ROWS_OF_MODULES] = {"module", "modules"},
        [ROWS_OF_FILES] = {"file", "files"},
    };
    enum function_rows rows = view->filters->rows;
    scoped(ranking) ranking = ranking_new(view);
    const GArray *all = ranking->rows;
    scoped(table) table =
        table_new(terminal, view, ranking->by_total ? TABLE_TOTAL_THEN_SELF : TABLE_SELF_THEN_TOTAL,
                  nouns[rows][0]);
    guint shown =
        min_percent < 0 ? MIN(all->len, SCREENFUL) : ranking_count_above(ranking, min_percent);
    int64_t rest_ns = 0;
    for (guint i = 0; i < all->len; i++) {
        const struct ranked_row *row = &g_array_index(all, struct ranked_row, i);
        if (i < shown)
            add_function(terminal, table, rows, row);
        else
            rest_ns += row->time.self_ns;
    }
    table_print(table);
    if (shown == all->len)
        return;

    g_autofree char *footer =
        g_strdup_printf("Not shown: %s with %s ms (%s) of self time. --min 0 shows all.",
                        format_counted(all->len - shown, nouns[rows][0], nouns[rows][1]).text,
                        format_milliseconds(rest_ns).text,
                        format_percent(rest_ns, view_path(view, 0)->total_ns).text);
    fputc('\n', terminal->file);
    terminal_print_wrapped(terminal, STYLE_FAINT, 0, footer);
}
