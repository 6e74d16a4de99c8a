#include "client/output/text/summary-text.h"

#include "client/output/text/highlight.h"
#include "client/output/text/shorten.h"
#include "client/present/format.h"
#include "client/present/view-description.h"

#define TITLE_WIDTH_MAX 160

static void print_title(const struct terminal *terminal, const struct view *view,
                        const char *origin)
{
    g_autofree char *filters = filters_describe(view->filters);
    g_autoptr(GString) title = g_string_new(origin);
    if (view->profile->host && *view->profile->host)
        g_string_append_printf(title, " on %s", view->profile->host);
    if (*filters)
        g_string_append_printf(title, ", with %s", filters);
    g_autofree char *safe = shorten_text(terminal, title->str, TITLE_WIDTH_MAX);
    terminal_print_wrapped(terminal, STYLE_STRONG, 2, safe);
}

static void print_highlights(const struct terminal *terminal, const struct view *view)
{
    for (guint i = 0; i < view->patterns->len; i++) {
        const struct pattern *pattern = view->patterns->pdata[i];
        if (!pattern->colour)
            continue;
        int64_t shown_ns = view->tallies[i].shown_ns;
        g_autofree char *name = shorten_text(terminal, pattern->text, TITLE_WIDTH_MAX);
        g_autofree char *line =
            g_strdup_printf("%s %s ms (%s) through %s", highlight_mark(terminal, pattern->colour),
                            format_milliseconds(shown_ns).text,
                            format_percent(shown_ns, view_path(view, 0)->total_ns).text, name);
        terminal_print_wrapped(terminal, highlight_style(pattern->colour), 2, line);
    }
}

static void print_summary(const struct terminal *terminal, const struct view *view,
                          const char *origin, char **caveats)
{
    print_title(terminal, view, origin);

    int64_t length_ns = view->range.until_ns - view->range.since_ns;
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s (%s)", format_range(view->range.since_ns, view->range.until_ns).text,
                    format_duration(length_ns).text);
    terminal_print_wrapped(terminal, STYLE_PLAIN, 2, line->str);

    g_autofree char *amount = view_description_amount(view);
    g_string_assign(line, amount);
    int64_t data_ns = view->summary.data_ns;
    if (view->summary.cpu_ns && data_ns)
        g_string_append_printf(line, ", %s of one CPU",
                               format_percent(view->summary.cpu_ns, data_ns).text);
    if (view->summary.cpu_ns && data_ns && data_ns < length_ns)
        g_string_append_printf(line, " over %s of data", format_duration(data_ns).text);
    terminal_print_wrapped(terminal, STYLE_PLAIN, 2, line->str);

    for (char **caveat = caveats; *caveat; caveat++) {
        g_string_printf(line, "! %s", *caveat);
        terminal_print_wrapped(terminal, STYLE_WARNING, 2, line->str);
    }
    print_highlights(terminal, view);
}

void summary_text_print(const struct terminal *terminal, const struct view *view,
                        const char *origin)
{
    g_auto(GStrv) caveats = view_description_notes_without_marks(view);
    print_summary(terminal, view, origin, caveats);
}

void summary_text_print_for_marks(const struct terminal *terminal, const struct view *view,
                                  const char *origin)
{
    g_auto(GStrv) caveats = view_description_notes(view);
    print_summary(terminal, view, origin, caveats);
}
