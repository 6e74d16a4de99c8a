#include "client/output/text/regions-text.h"

#include <math.h>

#include "client/output/text/shorten.h"
#include "client/present/escape.h"
#include "common/clock.h"

#define NAME_MIN_WIDTH 12
#define NAME_MAX_WIDTH 60
#define GAP "  "
#define GAP_WIDTH ((int)sizeof GAP - 1)

enum column {
    COLUMN_INSTANCES,
    COLUMN_SLOW,
    COLUMN_TOTAL,
    COLUMN_MEDIAN,
    COLUMN_P99,
    COLUMN_MAX,
    COLUMNS
};

struct figures {
    struct short_text cells[COLUMNS];
};

static const struct figures headings = {
    {{"count"}, {"slow"}, {"total ms"}, {"median ms"}, {"p99 ms"}, {"max ms"}}};

struct layout {
    const struct terminal *terminal;
    int widths[COLUMNS]; /* 0 hides a column */
    int name_width;
    bool has_spread;
};

/* Shows three decimals: regions are timed and not sampled, so even short ones are precise. */
static struct short_text milliseconds(int64_t duration_ns)
{
    struct short_text result = format_count(duration_ns / NS_PER_MS);
    size_t length = strlen(result.text);
    g_snprintf(result.text + length, sizeof result.text - length, ".%03d",
               (int)(duration_ns % NS_PER_MS / NS_PER_US));
    return duration_ns && duration_ns < NS_PER_US ? (struct short_text){"<0.001"} : result;
}

static struct figures figures_of(const struct region_group *group)
{
    return (struct figures){{format_count(group->count), format_count(group->slow_count),
                             format_milliseconds(group->total_ns), milliseconds(group->median_ns),
                             milliseconds(group->p99_ns), milliseconds(group->max_ns)}};
}

static int width_of_name(const char *name)
{
    g_autofree char *safe = escape_for_terminal(name);
    return MIN(terminal_width(safe), NAME_MAX_WIDTH);
}

static int fit_name(const struct terminal *terminal, int wanted, int others)
{
    return terminal->columns ? MIN(wanted, MAX(terminal->columns - others, NAME_MIN_WIDTH))
                             : wanted;
}

static void append_name(const struct terminal *terminal, GString *line, enum style style,
                        const char *name, int width)
{
    g_autofree char *safe = shorten_text(terminal, name, width);
    terminal_append(terminal, line, style, safe);
    g_string_append_printf(line, "%*s", MAX(width - terminal_width(safe), 0), "");
}

static void append_figure(const struct terminal *terminal, GString *line, enum style style,
                          const char *figure, int width)
{
    g_string_append_printf(line, GAP "%*s", width - (int)strlen(figure), "");
    terminal_append(terminal, line, style, figure);
}

static struct layout lay_out(const struct terminal *terminal, const GArray *groups, bool has_slow)
{
    struct layout layout = {.terminal = terminal, .name_width = width_of_name("region")};
    for (guint i = 0; i < groups->len; i++) {
        const struct region_group *group = &g_array_index(groups, struct region_group, i);
        struct figures figures = figures_of(group);
        layout.name_width = MAX(layout.name_width, width_of_name(group->name));
        for (int column = 0; column < COLUMNS; column++) {
            size_t width =
                MAX(strlen(figures.cells[column].text), strlen(headings.cells[column].text));
            layout.widths[column] = MAX(layout.widths[column], (int)width);
        }
    }
    if (!has_slow)
        layout.widths[COLUMN_SLOW] = 0;
    int others = 0;
    for (int column = 0; column < COLUMNS; column++)
        others += layout.widths[column] ? GAP_WIDTH + layout.widths[column] : 0;
    layout.name_width = fit_name(terminal, layout.name_width, others);
    int whole = layout.name_width + others + GAP_WIDTH + REGION_SPREAD_CELLS;
    layout.has_spread = !terminal->columns || whole <= terminal->columns;
    return layout;
}

/* Draws a histogram of durations. Heights are logarithmic, so that the rare slow regions are
 * visible. */
static void append_spread(const struct terminal *terminal, GString *line,
                          const struct region_group *group)
{
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const plain[] = {"_", ".", ":", "-", "=", "+", "*", "#"};
    g_autoptr(GString) cells = g_string_new(GAP);
    for (size_t i = 0; i < REGION_SPREAD_CELLS; i++) {
        double height = log1p((double)group->spread[i]) / log1p((double)group->count);
        int level = (int)(height * 7.99);
        g_string_append(cells,
                        group->spread[i] ? (terminal->unicode ? blocks : plain)[level] : " ");
    }
    terminal_append(terminal, line, STYLE_COOL, cells->str);
}

/* Prints the column headings if `group` is NULL. */
static void print_group(const struct layout *layout, const struct region_group *group)
{
    const struct terminal *terminal = layout->terminal;
    struct figures figures = group ? figures_of(group) : headings;
    enum style style = group ? STYLE_PLAIN : STYLE_FAINT;
    g_autoptr(GString) line = g_string_new(NULL);
    append_name(terminal, line, style, group ? group->name : "region", layout->name_width);
    for (int column = 0; column < COLUMNS; column++) {
        bool is_hot = column == COLUMN_SLOW && group && group->slow_count;
        if (layout->widths[column])
            append_figure(terminal, line, is_hot ? STYLE_HOT : style, figures.cells[column].text,
                          layout->widths[column]);
    }
    if (layout->has_spread && !group)
        terminal_append(terminal, line, style, GAP "0 ms  to max");
    else if (layout->has_spread && group->count > 1)
        append_spread(terminal, line, group);
    fprintf(terminal->file, "%s\n", line->str);
}

struct slow_layout {
    int name_width;
    int length_width;
    int tid_width;
    int64_t longest_ns;
};

static struct slow_layout lay_out_slow(const struct terminal *terminal, const GArray *all,
                                       const struct time_axis *axis, int64_t now_ns)
{
    struct slow_layout layout = {.name_width = width_of_name("region")};
    int flags_width = 0;
    uint32_t highest_tid = 100; /* three digits, so that the heading "tid" fits */
    for (guint i = 0; i < all->len; i++) {
        const struct slow_region *slow = &g_array_index(all, struct slow_region, i);
        int width = (int)strlen(time_axis_brief_flags(axis, slow->range, now_ns).text);
        flags_width = MAX(flags_width, width);
        highest_tid = MAX(highest_tid, slow->tid);
        layout.name_width = MAX(layout.name_width, width_of_name(slow->name));
        layout.longest_ns = MAX(layout.longest_ns, slow->range.until_ns - slow->range.since_ns);
    }
    layout.length_width = (int)strlen(milliseconds(layout.longest_ns).text);
    layout.tid_width = g_snprintf(NULL, 0, "%u", highest_tid);
    int others = layout.length_width + layout.tid_width + flags_width + 3 * GAP_WIDTH;
    layout.name_width = fit_name(terminal, layout.name_width, others);
    return layout;
}

/* Each range is printed whole and on one line, so that the user can paste it into a command. */
static void print_slow(const struct terminal *terminal, const GArray *all,
                       const struct time_axis *axis, int64_t now_ns)
{
    struct slow_layout layout = lay_out_slow(terminal, all, axis, now_ns);
    g_autoptr(GString) line = g_string_new(NULL);
    append_name(terminal, line, STYLE_FAINT, "region", layout.name_width);
    append_figure(terminal, line, STYLE_FAINT, "ms", layout.length_width);
    append_figure(terminal, line, STYLE_FAINT, "tid", layout.tid_width);
    terminal_append(terminal, line, STYLE_FAINT, GAP "flags for this time range");
    fprintf(terminal->file, "%s\n", line->str);
    for (guint i = 0; i < all->len; i++) {
        const struct slow_region *slow = &g_array_index(all, struct slow_region, i);
        int64_t length_ns = slow->range.until_ns - slow->range.since_ns;
        g_string_truncate(line, 0);
        append_name(terminal, line, STYLE_PLAIN, slow->name, layout.name_width);
        append_figure(terminal, line, length_ns == layout.longest_ns ? STYLE_HOT : STYLE_WARM,
                      milliseconds(length_ns).text, layout.length_width);
        g_autofree char *tid = slow->tid ? g_strdup_printf("%u", slow->tid) : g_strdup("-");
        fprintf(terminal->file, "%s" GAP "%*s" GAP "%s\n", line->str, layout.tid_width, tid,
                time_axis_brief_flags(axis, slow->range, now_ns).text);
    }
}

static char *describe_slow(const struct regions *regions, int64_t limit_ns)
{
    struct short_text limit = format_duration(limit_ns);
    struct short_text count =
        format_counted(regions->slow->len + regions->merged_slow, "region", "regions");
    if (regions->merged_slow)
        return g_strdup_printf(
            "About %s took longer than %s; thinned history has the times of %s%s", count.text,
            limit.text, format_count(regions->slow->len).text, regions->slow->len ? ":" : ".");
    return regions->slow->len ? g_strdup_printf("%s took longer than %s:", count.text, limit.text)
                              : g_strdup_printf("No region took longer than %s.", limit.text);
}

void regions_text_print(const struct terminal *terminal, const struct view *view,
                        const struct regions *regions, const struct time_axis *axis, int64_t now_ns)
{
    const struct filters *filters = view->filters;
    if (regions->straddling) {
        g_autofree char *caveat = g_strdup_printf(
            "! %s outside the range, with the whole length counted",
            format_counted(regions->straddling, "region reaches", "regions reach").text);
        terminal_print_wrapped(terminal, STYLE_WARNING, 2, caveat);
    }
    if (regions->merged) {
        g_autofree char *caveat = g_strdup_printf(
            "! thinned history has merged %s of similar length: counts, totals and maxima are "
            "exact, "
            "but medians, p99%s are approximate",
            format_counted(regions->merged, "region", "regions").text,
            filters->slower_than ? ", histograms and the number of slow ones" : " and histograms");
        terminal_print_wrapped(terminal, STYLE_WARNING, 2, caveat);
    }
    fputc('\n', terminal->file);
    struct layout layout = lay_out(terminal, regions->groups, filters->slower_than);
    print_group(&layout, NULL);
    for (guint i = 0; i < regions->groups->len; i++)
        print_group(&layout, &g_array_index(regions->groups, struct region_group, i));
    if (!filters->slower_than)
        return;

    g_autofree char *title = describe_slow(regions, filters->slower_than_ns);
    fputc('\n', terminal->file);
    terminal_print_wrapped(terminal, STYLE_STRONG, 2, title);
    if (regions->slow->len)
        print_slow(terminal, regions->slow, axis, now_ns);
}
