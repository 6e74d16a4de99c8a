#include "client/output/text/waits-text.h"

#include "client/output/text/shorten.h"
#include "client/output/text/table.h"

#define SCREENFUL 12
/* Without --min, a place has a row only if it has this much time, or else TABLE_MIN_PERCENT. */
#define NOTABLE_NS (100 * NS_PER_MS)
#define IDLE_NAMES 3
#define NAME_MIN_WIDTH 16
#define NAME_MAX_WIDTH 60
#define GROUP_MAX_WIDTH 24
#define REASON_WIDTH ((int)sizeof "network" - 1)
#define GAP "  "
#define GAP_WIDTH ((int)sizeof GAP - 1)

enum column {
    COLUMN_TOTAL,
    COLUMN_WAITS,
    COLUMN_LONGEST,
    COLUMN_THREADS,
    COLUMNS
};

struct figures {
    struct short_text cells[COLUMNS];
};

static const struct figures headings = {{{"total ms"}, {"count"}, {"longest ms"}, {"threads"}}};

struct sheet {
    const struct terminal *terminal;
    const struct view *view;
    const struct waits_layout *layout;
    int widths[COLUMNS];
    int name_width;
    int group_width;
    bool has_estimate; /* some row has a "~" */
    bool has_bound;    /* some row has a ">" */
};

/* The places of one table, of which the first `shown` have a row. */
struct section {
    const struct wait_place *places;
    guint count;
    guint shown;
};

static struct short_text with_sign(const char *sign, struct short_text figure)
{
    struct short_text result;
    g_snprintf(result.text, sizeof result.text, "%s%s", sign, figure.text);
    return result;
}

static bool is_longest_cut(const struct wait_place *place)
{
    return place->longest.began_earlier || place->longest.is_ongoing;
}

static struct figures figures_of(const struct wait_place *place)
{
    const char *sign = place->summed_ns ? "~" : "";
    return (struct figures){{
        with_sign(sign, format_milliseconds(place->total_ns)),
        with_sign(sign, format_count(place->count)),
        place->longest.thread ? with_sign(is_longest_cut(place) ? ">" : "",
                                          format_milliseconds(place->longest.length_ns))
                              : (struct short_text){"-"},
        format_count(place->threads),
    }};
}

static char *name_of(const struct sheet *sheet, const struct wait_place *place, int width)
{
    return shorten_label(sheet->terminal, view_function(sheet->view, place->function), width);
}

static char *group_of(const struct sheet *sheet, const struct wait_place *place, int width)
{
    return shorten_text(sheet->terminal,
                        dictionary_string(sheet->view->profile->dictionary, place->group), width);
}

static void measure(struct sheet *sheet, struct section section)
{
    for (const struct wait_place *place = section.places; place < section.places + section.shown;
         place++) {
        struct figures figures = figures_of(place);
        for (int column = 0; column < COLUMNS; column++)
            sheet->widths[column] =
                MAX(sheet->widths[column], (int)MAX(strlen(figures.cells[column].text),
                                                    strlen(headings.cells[column].text)));
        g_autofree char *name = name_of(sheet, place, NAME_MAX_WIDTH);
        g_autofree char *group = group_of(sheet, place, GROUP_MAX_WIDTH);
        sheet->name_width = MAX(sheet->name_width, terminal_width(name));
        sheet->group_width = MAX(sheet->group_width, terminal_width(group));
        sheet->has_estimate |= place->summed_ns > 0;
        sheet->has_bound |= is_longest_cut(place);
    }
}

/* The group gives up columns first, down to half of the name's. */
static void fit_names(struct sheet *sheet)
{
    int room = sheet->terminal->columns - REASON_WIDTH - 2 * GAP_WIDTH;
    for (int column = 0; column < COLUMNS; column++)
        room -= sheet->widths[column] + GAP_WIDTH;
    if (!sheet->terminal->columns)
        return;
    room = MAX(room, NAME_MIN_WIDTH * 3 / 2);
    sheet->group_width = MIN(sheet->group_width, MAX(room - sheet->name_width, room / 3));
    sheet->name_width = MIN(sheet->name_width, room - sheet->group_width);
}

static void print_cells(const struct sheet *sheet, const struct figures *figures,
                        const char *reason, const char *name, const char *group, enum style style)
{
    g_autoptr(GString) cells = g_string_new(NULL);
    for (int column = 0; column < COLUMNS; column++)
        g_string_append_printf(cells, "%*s" GAP, sheet->widths[column],
                               figures->cells[column].text);
    g_string_append_printf(cells, "%-*s" GAP, REASON_WIDTH, reason);
    g_autoptr(GString) line = g_string_new(NULL);
    terminal_append(sheet->terminal, line, style, cells->str);
    terminal_append(sheet->terminal, line, style == STYLE_PLAIN ? STYLE_STRONG : style, name);
    g_string_append_printf(line, "%*s" GAP, MAX(sheet->name_width - terminal_width(name), 0), "");
    terminal_append(sheet->terminal, line, style, group);
    fprintf(sheet->terminal->file, "%s\n", line->str);
}

/* The flags are never wrapped, so that the user can paste them. */
static void print_details(const struct sheet *sheet, const struct wait_place *place)
{
    const struct dictionary *dictionary = sheet->view->profile->dictionary;
    g_autoptr(GString) details = g_string_new(NULL);
    if (place->call.line) {
        g_autofree char *base =
            g_path_get_basename(dictionary_string(dictionary, place->call.file));
        g_autofree char *safe = shorten_text(sheet->terminal, base, GROUP_MAX_WIDTH);
        g_string_printf(details, GAP "%s:%u", safe, place->call.line);
    }
    if (place->longest.thread && !place->is_idle) {
        uint32_t tid = dictionary_thread(dictionary, place->longest.thread)->tid;
        g_string_append(details, GAP);
        if (tid) /* a pooled thread has none */
            g_string_append_printf(details, "-t %u ", tid);
        g_string_append(details,
                        time_axis_brief_flags(&sheet->layout->axis, stall_range(&place->longest),
                                              sheet->layout->now_ns)
                            .text);
    }
    if (!details->len)
        return;
    g_autoptr(GString) line = g_string_new(GAP);
    terminal_append(sheet->terminal, line, STYLE_FAINT, details->str);
    fprintf(sheet->terminal->file, "%s\n", line->str);
}

static void print_section(const struct sheet *sheet, struct section section, const char *heading)
{
    const struct terminal *terminal = sheet->terminal;
    enum grouping by = sheet->view->filters->by;
    fputc('\n', terminal->file);
    print_cells(sheet, &headings, "reason", heading, by == GROUP_BY_NONE ? "" : grouping_name(by),
                STYLE_FAINT);
    int64_t rest_ns = 0;
    for (guint i = 0; i < section.count; i++) {
        const struct wait_place *place = &section.places[i];
        if (i >= section.shown) {
            rest_ns += place->total_ns;
            continue;
        }
        struct figures figures = figures_of(place);
        g_autofree char *name = name_of(sheet, place, sheet->name_width);
        g_autofree char *group = group_of(sheet, place, sheet->group_width);
        print_cells(sheet, &figures, wait_reason_name(place->reason), name,
                    by == GROUP_BY_NONE ? "" : group, STYLE_PLAIN);
        print_details(sheet, place);
    }
    if (section.shown == section.count)
        return;
    g_autofree char *footer =
        g_strdup_printf("Not shown: %s with %s ms. --min 0 shows all.",
                        format_counted(section.count - section.shown, "place", "places").text,
                        format_milliseconds(rest_ns).text);
    terminal_print_wrapped(terminal, STYLE_FAINT, 0, footer);
}

static void print_idle_line(const struct sheet *sheet, struct section idle, uint32_t threads)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "Idle: %s waited %s ms for work, in",
                    format_counted(threads, "thread", "threads").text,
                    format_milliseconds(sheet->view->summary.idle_ns).text);
    g_autoptr(GHashTable) named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    guint covered = 0;
    for (; covered < idle.count && g_hash_table_size(named) < IDLE_NAMES; covered++) {
        char *name = name_of(sheet, &idle.places[covered], GROUP_MAX_WIDTH);
        if (g_hash_table_add(named, name))
            g_string_append_printf(line, "%s %s", covered ? "," : "", name);
    }
    if (idle.count > covered)
        g_string_append_printf(
            line, " and %s",
            format_counted(idle.count - covered, "other place", "other places").text);
    g_string_append(line, ". --idle lists them.");
    fputc('\n', sheet->terminal->file);
    terminal_print_wrapped(sheet->terminal, STYLE_PLAIN, 2, line->str);
}

static void print_legend(const struct sheet *sheet, bool has_flags)
{
    g_autoptr(GString) line = g_string_new(NULL);
    if (sheet->has_estimate)
        g_string_append(line, " ~ is statistical.");
    if (sheet->has_bound)
        g_string_append(line, " > goes on beyond the range or the data.");
    if (has_flags)
        g_string_append_printf(line,
                               " To see a place's longest wait, add its flags to `profctl tree%s "
                               "--wall`; without -t, they show what else happened then.",
                               sheet->layout->source_flags ?: "");
    if (!line->len)
        return;
    fputc('\n', sheet->terminal->file);
    terminal_print_wrapped(sheet->terminal, STYLE_FAINT, 0, line->str + 1);
}

static bool has_row(const struct sheet *sheet, const struct wait_place *place)
{
    double percent = wait_place_percent(sheet->view, place);
    return sheet->layout->min_percent >= 0
               ? percent >= sheet->layout->min_percent
               : percent >= TABLE_MIN_PERCENT || place->total_ns >= NOTABLE_NS;
}

static struct section choose_rows(const struct sheet *sheet, const struct wait_place *places,
                                  guint count)
{
    guint shown = sheet->layout->min_percent < 0 ? MIN(count, SCREENFUL) : count;
    while (shown && !has_row(sheet, &places[shown - 1]))
        shown--;
    return (struct section){places, count, shown};
}

void waits_text_print(const struct terminal *terminal, const struct view *view,
                      const struct wait_places *places, const struct waits_layout *layout)
{
    if (!places->places->len)
        return;
    const struct wait_place *all = (const struct wait_place *)places->places->data;
    struct sheet sheet = {terminal, view, layout, .name_width = (int)strlen("function")};
    struct section stalled = choose_rows(&sheet, all, places->first_idle);
    struct section idle =
        choose_rows(&sheet, all + places->first_idle, places->places->len - places->first_idle);
    /* A stall that fills the range can look idle, and a moment's wait for a CPU must not hide it.
     */
    bool lists_idle = layout->shows_idle || !stalled.count || all[0].total_ns < NOTABLE_NS;
    measure(&sheet, stalled);
    if (lists_idle)
        measure(&sheet, idle);
    fit_names(&sheet);

    if (stalled.count)
        print_section(&sheet, stalled, "function");
    if (idle.count && lists_idle)
        print_section(&sheet, idle, "idle in");
    else if (idle.count)
        print_idle_line(&sheet, idle, places->idle_threads);
    bool has_flags = false;
    for (guint i = 0; i < stalled.shown; i++)
        has_flags |= all[i].longest.thread != 0;
    print_legend(&sheet, has_flags);
}
