#include "client/output/text/functions-text.h"

#include "client/output/text/shorten.h"
#include "client/output/text/table.h"
#include "client/present/format.h"

#define SCREENFUL 30

static void add_function(const struct terminal *terminal, struct table *table,
                         const struct function *function, const struct function_time *time)
{
    g_autofree char *name = shorten_label(terminal, function, table_name_width(table));
    struct table_row row = {
        .self_ns = time->self_ns,
        .total_ns = time->total_ns,
        .off_cpu_ns = time->off_cpu_ns,
        .guides = "",
        .name = name,
        .module = function_shown_module(function),
        .style = table_style(function),
        .colour = time->colour,
    };
    table_add(table, &row);
}

void functions_text_print(const struct terminal *terminal, const struct view *view,
                          double min_percent)
{
    g_autoptr(GArray) all = functions_rank(view);
    scoped(table) table = table_new(terminal, view, TABLE_SELF_THEN_TOTAL, "function");
    guint shown =
        min_percent < 0 ? MIN(all->len, SCREENFUL) : functions_count_above(view, all, min_percent);
    int64_t rest_ns = 0;
    for (guint i = 0; i < all->len; i++) {
        const struct function_time *time = &g_array_index(all, struct function_time, i);
        if (i < shown)
            add_function(terminal, table, view_function(view, time->function), time);
        else
            rest_ns += time->self_ns;
    }
    table_print(table);
    if (shown == all->len)
        return;

    g_autofree char *footer =
        g_strdup_printf("Not shown: %s with %s ms (%s) of self time. --min 0 shows all.",
                        format_counted(all->len - shown, "function", "functions").text,
                        format_milliseconds(rest_ns).text,
                        format_percent(rest_ns, view_path(view, 0)->total_ns).text);
    fputc('\n', terminal->file);
    terminal_print_wrapped(terminal, STYLE_FAINT, 0, footer);
}
