#include "client/output/text/timeline-chart.h"

#include "client/output/text/shorten.h"

#define LONG_NAME_WIDTH 28
#define FIGURE_WIDTH 9

static const struct {
    const char *glyphs[2]; /* ASCII, then Unicode */
    const char *meaning;
    enum style style;
} signs[SIGN_COUNT] = {
    [SIGN_START] = {{">", "▸"}, "start", STYLE_COOL},
    [SIGN_EXEC] = {{"e", "»"}, "exec", STYLE_COOL},
    [SIGN_LOAD] = {{"L", "◆"}, "library load", STYLE_KERNEL},
    [SIGN_EXIT] = {{"x", "×"}, "exit", STYLE_HOT},
    [SIGN_MARK] = {{"v", "▾"}, "mark", STYLE_STRONG},
    [SIGN_GAP] = {{"/", "╱"}, "no data", STYLE_FAINT},
    [SIGN_LOSS] = {{"!", "!"}, "lost", STYLE_WARNING},
};

int chart_name_width(const struct view *view)
{
    enum grouping by = view->filters->by;
    bool is_short = by == GROUP_BY_PROCESS || by == GROUP_BY_THREAD || by == GROUP_BY_USER ||
                    by == GROUP_BY_NONE;
    return is_short ? CHART_NAME_WIDTH : LONG_NAME_WIDTH;
}

int chart_margin_width(const struct view *view)
{
    return chart_name_width(view) + 1 + FIGURE_WIDTH + 1;
}

bool chart_counts_threads(const struct chart *chart)
{
    enum track_kind kind = chart->timeline->kind;
    return kind == TRACK_THREAD ||
           (kind == TRACK_GROUP && grouping_needs_threads(chart->view->filters->by));
}

const char *chart_bar_glyph(const struct chart *chart, int level)
{
    static const char *const bars[2][CHART_LEVELS] = {
        {"_", ".", ":", "-", "=", "+", "*", "#"},
        {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"},
    };
    return bars[chart->terminal->unicode][CLAMP(level, 1, CHART_LEVELS) - 1];
}

struct short_text chart_format_load(double load)
{
    struct short_text result;
    if (load >= 1.995)
        g_snprintf(result.text, sizeof result.text, "%.1f CPUs", load);
    else
        g_snprintf(result.text, sizeof result.text, "%.*f%%", load < 0.0995 ? 1 : 0, 100 * load);
    return result;
}

const char *chart_sign_glyph(const struct chart *chart, enum sign sign)
{
    return signs[sign].glyphs[chart->terminal->unicode];
}

enum style chart_sign_style(enum sign sign)
{
    return signs[sign].style;
}

void chart_put_sign(struct chart *chart, struct chart_row *row, int column, enum sign sign)
{
    chart->used[sign] |=
        chart_row_put(row, column, signs[sign].style, chart_sign_glyph(chart, sign));
}

void chart_print_sign_legend(const struct chart *chart)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int sign = 0; sign < SIGN_COUNT; sign++)
        if (chart->used[sign])
            g_string_append_printf(text, "  %s %s", chart_sign_glyph(chart, sign),
                                   signs[sign].meaning);
    if (text->len)
        terminal_print_wrapped(chart->terminal, STYLE_FAINT, 0, g_strchug(text->str));
}

void chart_print_row(const struct chart *chart, const struct chart_row *row, enum style style,
                     const char *name, const char *figure)
{
    g_autofree char *safe = shorten_text(chart->terminal, name, chart_name_width(chart->view));
    g_autoptr(GString) margin = g_string_new(NULL);
    terminal_append(chart->terminal, margin, style, safe);
    int padding =
        chart_margin_width(chart->view) - 1 - terminal_width(safe) - terminal_width(figure);
    g_string_append_printf(margin, "%*s", MAX(padding, 1), "");
    terminal_append(chart->terminal, margin, style == STYLE_STRONG ? STYLE_PLAIN : style, figure);
    g_string_append_c(margin, ' ');
    chart_row_print(row, margin->str);
}
