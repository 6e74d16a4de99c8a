#include "client/output/text/diff-text.h"

#include "client/analysis/diff-waits.h"
#include "client/output/text/highlight.h"
#include "client/output/text/shorten.h"
#include "client/output/text/summary-text.h"
#include "client/output/text/table.h"
#include "client/present/diff-description.h"
#include "client/present/escape.h"
#include "client/present/format.h"

#define SCREENFUL_FUNCTIONS 15
#define SCREENFUL_PATHS 8
#define SCREENFUL_WAITS 8
#define REASON_WIDTH 7
#define NAME_WIDTH_MIN 20
#define NAME_WIDTH_MAX 100
#define CAUSE_WIDTH_MAX 240
#define MODULE_WIDTH_MAX 20
/* The width of a space plus the symbol for a highlight or for a change within noise. */
#define MARK_WIDTH 2

struct report {
    const struct terminal *terminal;
    const struct diff *diff;
    double min_percent;
    int time_width;
};

static double percent_of_old(const struct change *change, int64_t time_ns)
{
    return 100.0 * (double)time_ns / (double)change->sides[SIDE_OLD].time_ns;
}

static void print_whole(const struct terminal *terminal, const struct diff *diff)
{
    const struct sampling *sampling = &diff->sampling;
    const struct change *cpu = &sampling->cpu;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "CPU time: %s %s", diff_description_signed(change_ns(cpu)).text,
                    diff_description_unit(diff));
    if (cpu->sides[SIDE_OLD].time_ns)
        g_string_append_printf(text, " (%+.1f%%)", percent_of_old(cpu, change_ns(cpu)));
    g_string_append_printf(text, ", %s the sampling noise of %s %s",
                           significance_total_is_noise(sampling) ? "within" : "beyond",
                           format_milliseconds(significance_total_noise_ns(sampling)).text,
                           diff_description_unit(diff));
    terminal_print_wrapped(terminal, STYLE_STRONG, 2, text->str);
    g_autofree char *normalization = diff_description_normalization(diff);
    terminal_print_wrapped(terminal, STYLE_PLAIN, 2, normalization);
}

static void print_matching(const struct terminal *terminal, const struct diff *diff)
{
    const GArray *renamings = module_matching_renamings(diff->matching);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < renamings->len; i++) {
        const struct renaming *renaming = &g_array_index(renamings, struct renaming, i);
        g_string_append_printf(text, "%s%s %s as %s", i ? ", " : "Counting ",
                               renaming->is_process ? "process" : "module",
                               renaming->names[SIDE_OLD], renaming->names[SIDE_NEW]);
    }
    g_autofree char *safe = escape_for_terminal(text->str);
    if (*safe)
        terminal_print_wrapped(terminal, STYLE_PLAIN, 2, safe);
    if (diff->views[SIDE_OLD]->profile->wall != diff->views[SIDE_NEW]->profile->wall)
        terminal_print_wrapped(terminal, STYLE_WARNING, 2,
                               "! waiting is left out: only one profile was taken with --wall");
}

static void append_cell(const struct report *report, GString *line, enum style style,
                        const char *text, const char *mark)
{
    g_autofree char *cell = g_strdup_printf("%*s%s  ", report->time_width, text, mark);
    terminal_append(report->terminal, line, style, cell);
}

static void append_change(const struct report *report, GString *line, const struct change *change)
{
    bool is_noise = significance_row_is_noise(&report->diff->sampling, change);
    enum style direction = change_ns(change) > 0 ? STYLE_HOT : STYLE_COOL;
    append_cell(report, line, is_noise ? STYLE_FAINT : direction,
                diff_description_signed(change_ns(change)).text, is_noise ? " ~" : "  ");
}

static GString *start_row(const struct report *report, const struct change *self)
{
    GString *line = g_string_new(NULL);
    append_change(report, line, self);
    for (int side = 0; side < SIDE_COUNT; side++) {
        int64_t time_ns = self->sides[side].time_ns;
        append_cell(report, line, STYLE_PLAIN, time_ns ? format_milliseconds(time_ns).text : "",
                    "");
    }
    return line;
}

static void append_heading(const struct report *report, GString *line, const char *time)
{
    g_autofree char *heading = g_strdup_printf("%s %s", time, diff_description_unit(report->diff));
    append_cell(report, line, STYLE_FAINT, heading, "  ");
}

static GString *start_headings(const struct report *report, const char *time)
{
    GString *line = g_string_new("\n");
    append_heading(report, line, time);
    append_cell(report, line, STYLE_FAINT, "old", "");
    append_cell(report, line, STYLE_FAINT, "new", "");
    return line;
}

static void finish_line(const struct report *report, GString *line, enum style style,
                        const char *safe)
{
    terminal_append(report->terminal, line, style, safe);
    fprintf(report->terminal->file, "%s\n", line->str);
    g_string_free(line, TRUE);
}

/* Returns the width that remains for names. Before the name, a row has the old time, the new time,
 * and `changes` columns that show a difference. */
static int text_width(const struct report *report, int changes)
{
    int used = (changes + SIDE_COUNT) * (report->time_width + 2) +
               (changes + report->diff->has_highlights) * MARK_WIDTH;
    return CLAMP((report->terminal->columns ?: G_MAXINT) - used, NAME_WIDTH_MIN, NAME_WIDTH_MAX);
}

static guint count_shown(const struct report *report, const GArray *ranked, guint screenful)
{
    return report->min_percent < 0 ? MIN(ranked->len, screenful) : ranked->len;
}

static void append_padded(const struct report *report, GString *line, enum style style,
                          const char *safe, int width)
{
    terminal_append(report->terminal, line, style, safe);
    g_string_append_printf(line, "%*s", width - terminal_width(safe) + 2, "");
}

/* Appends the highlight's symbol. Returns the style for the name that follows: the highlight's, or
 * else `usual`. */
static enum style append_highlight(const struct report *report, GString *line, enum colour colour,
                                   enum style usual)
{
    if (report->diff->has_highlights) {
        terminal_append(report->terminal, line, highlight_style(colour),
                        highlight_mark(report->terminal, colour));
        g_string_append_c(line, ' ');
    }
    return colour ? highlight_style(colour) : usual;
}

/* Returns true if any row is an "[unnamed]" row, which merges a module's code that has no
 * symbols. */
static bool print_functions(const struct report *report, const GArray *ranked, guint shown)
{
    const struct terminal *terminal = report->terminal;
    int room = text_width(report, 2) - 2;
    int module_width = MIN(room / 3, MODULE_WIDTH_MAX);
    int name_width = strlen("function");
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < shown; i++) {
        uint32_t id = g_array_index(ranked, uint32_t, i);
        const struct function *function = &diff_function(report->diff, id)->function;
        g_ptr_array_add(names, shorten_label(terminal, function, room - module_width));
        name_width = MAX(name_width, terminal_width(names->pdata[i]));
    }

    GString *line = start_headings(report, "self");
    append_heading(report, line, "total");
    append_highlight(report, line, COLOUR_NONE, STYLE_FAINT);
    append_padded(report, line, STYLE_FAINT, "function", name_width);
    finish_line(report, line, STYLE_FAINT, "module");
    bool pooled = false;
    for (guint i = 0; i < shown; i++) {
        uint32_t id = g_array_index(ranked, uint32_t, i);
        const struct diff_function *row = diff_function(report->diff, id);
        g_autofree char *module =
            shorten_text(terminal, function_shown_module(&row->function), room - name_width);
        line = start_row(report, &row->self);
        append_change(report, line, &row->total);
        enum style style = append_highlight(report, line, row->colour, table_style(&row->function));
        append_padded(report, line, style, names->pdata[i], name_width);
        finish_line(report, line, STYLE_FAINT, module);
        pooled |= row->pooled;
    }
    return pooled;
}

/* Returns the process and as many of the innermost calls as fit, in the syntax of --focus. */
static char *describe_path(const struct report *report, const GArray *functions, int width)
{
    const uint32_t *ids = (const uint32_t *)functions->data;
    const char *ellipsis = shorten_ellipsis(report->terminal);
    g_autofree char *process = shorten_text(
        report->terminal, diff_function(report->diff, ids[0])->function.name, width / 3);
    int room = width - terminal_width(process) - terminal_width(ellipsis) - 1;
    g_autoptr(GString) calls = g_string_new(NULL);
    guint left = functions->len - 1;
    for (int name_width = room - 1; left > 0; left--) {
        g_autofree char *name = shorten_label(
            report->terminal, &diff_function(report->diff, ids[left])->function, name_width);
        room -= terminal_width(name) + 1;
        if (room < 0)
            break;
        g_string_prepend_c(g_string_prepend(calls, name), ';');
    }
    return g_strconcat(process, left ? ";" : "", left ? ellipsis : "", calls->str, NULL);
}

static void print_paths(const struct report *report, const GArray *ranked, guint shown)
{
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    GString *line = start_headings(report, "self");
    finish_line(report, line, append_highlight(report, line, COLOUR_NONE, STYLE_FAINT), "path");
    for (guint i = 0; i < shown; i++) {
        uint32_t node = g_array_index(ranked, uint32_t, i);
        diff_path_functions(report->diff, node, functions);
        g_autofree char *path = describe_path(report, functions, text_width(report, 1));
        const struct diff_node *row = diff_node(report->diff, node);
        line = start_row(report, diff_node_self(report->diff, node));
        finish_line(report, line, append_highlight(report, line, row->colour, STYLE_PLAIN), path);
    }
}

static void print_wait_rows(const struct report *report, const GPtrArray *waits, guint shown)
{
    const struct diff *diff = report->diff;
    int room = MAX(text_width(report, 1) - REASON_WIDTH - 4, NAME_WIDTH_MIN);
    int name_width = strlen("function");
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < shown; i++) {
        const struct diff_wait *wait = waits->pdata[i];
        g_ptr_array_add(names, shorten_label(report->terminal,
                                             &diff_function(diff, wait->function)->function,
                                             room - room / 3));
        name_width = MAX(name_width, terminal_width(names->pdata[i]));
    }

    GString *line = start_headings(report, "wait");
    append_padded(report, line, STYLE_FAINT, "reason", REASON_WIDTH);
    append_padded(report, line, STYLE_FAINT, "function", name_width);
    finish_line(report, line, STYLE_FAINT, grouping_name(diff->views[SIDE_NEW]->filters->by));
    for (guint i = 0; i < shown; i++) {
        const struct diff_wait *wait = waits->pdata[i];
        const struct diff_function *root =
            diff_function(diff, diff_node(diff, wait->root)->function);
        g_autofree char *group =
            shorten_text(report->terminal, root->function.name, room - name_width);
        line = start_row(report, &wait->change);
        append_padded(report, line, STYLE_WAITING, wait_reason_name(wait->reason), REASON_WIDTH);
        append_padded(report, line, STYLE_PLAIN, names->pdata[i], name_width);
        finish_line(report, line, STYLE_FAINT, group);
    }
}

static void print_waits(const struct report *report)
{
    const struct diff *diff = report->diff;
    g_autoptr(GPtrArray) waits = diff_waits_above(diff, report->min_percent);
    guint shown = report->min_percent < 0 ? MIN(waits->len, SCREENFUL_WAITS) : waits->len;
    if (shown)
        print_wait_rows(report, waits, shown);

    g_autoptr(GString) footer = g_string_new(NULL);
    if (shown < waits->len)
        g_string_append_printf(
            footer, " Not shown: %s; --min 0 shows all.",
            format_counted(waits->len - shown, "more place", "more places").text);
    if (change_longer_ns(&diff->idle))
        g_string_append_printf(
            footer, " Waiting for work went from %s to %s %s, and is left out%s; --idle adds it.",
            format_milliseconds(diff->idle.sides[SIDE_OLD].time_ns).text,
            format_milliseconds(diff->idle.sides[SIDE_NEW].time_ns).text,
            diff_description_unit(diff), diff->sets_waits_apart ? "" : " of this table");
    if (!footer->len || (!shown && !diff->sets_waits_apart))
        return;
    fputc('\n', report->terminal->file);
    terminal_print_wrapped(report->terminal, STYLE_FAINT, 0, g_strchug(footer->str));
}

static void print_tables(const struct report *report)
{
    g_autoptr(GArray) functions = diff_rank_functions(report->diff, report->min_percent);
    g_autoptr(GArray) paths = diff_rank_paths(report->diff, report->min_percent);
    guint shown_functions = count_shown(report, functions, SCREENFUL_FUNCTIONS);
    guint shown_paths = count_shown(report, paths, SCREENFUL_PATHS);
    bool pooled = print_functions(report, functions, shown_functions);
    print_paths(report, paths, shown_paths);

    g_autoptr(GString) footer = g_string_new("~ is within sampling noise.");
    if (report->diff->has_waits)
        g_string_append(footer, " Rows include waiting.");
    if (pooled)
        g_string_append(footer, " [unnamed] is all of a module's code that has no symbol: its"
                                " addresses do not carry over to another build.");
    if (shown_functions < functions->len || shown_paths < paths->len)
        g_string_append_printf(
            footer, " Not shown: %s and %s that changed less; --min 0 shows all.",
            format_counted(functions->len - shown_functions, "function", "functions").text,
            format_counted(paths->len - shown_paths, "path", "paths").text);
    fputc('\n', report->terminal->file);
    terminal_print_wrapped(report->terminal, STYLE_FAINT, 0, footer->str);
}

static void print_cause_line(const struct report *report, const struct diff_line *line)
{
    const struct terminal *terminal = report->terminal;
    enum style style = line->direction > 0   ? STYLE_HOT
                       : line->direction < 0 ? STYLE_COOL
                       : line->is_detail     ? STYLE_PLAIN
                                             : STYLE_STRONG;
    g_autofree char *safe = shorten_text(terminal, line->text, CAUSE_WIDTH_MAX);
    if (!line->is_detail) {
        terminal_print_wrapped(terminal, style, 2, safe);
        return;
    }
    int room = MAX(MIN(terminal->columns ?: G_MAXINT, CAUSE_WIDTH_MAX) - 2, NAME_WIDTH_MIN);
    GString *text = g_string_new("  ");
    if (!line->node) {
        g_autofree char *fitted = shorten_text(terminal, line->text, room);
        finish_line(report, text, style, fitted);
        return;
    }
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    diff_path_functions(report->diff, line->node, functions);
    g_autofree char *path = describe_path(
        report, functions, CLAMP(room - terminal_width(safe), NAME_WIDTH_MIN, NAME_WIDTH_MAX));
    terminal_append(terminal, text, style, safe);
    finish_line(report, text, STYLE_PLAIN, path);
}

void diff_text_print(const struct terminal *terminal, const struct diff *diff,
                     const struct diff_causes *causes, const char *const origins[SIDE_COUNT],
                     double min_percent)
{
    struct report report = {terminal, diff, min_percent,
                            .time_width =
                                (int)(strlen("total ") + strlen(diff_description_unit(diff)))};
    g_autoptr(GArray) lines = diff_description_causes(diff, causes);
    for (guint i = 0; i < lines->len; i++)
        print_cause_line(&report, &g_array_index(lines, struct diff_line, i));
    print_whole(terminal, diff);
    print_matching(terminal, diff);
    for (int side = 0; side < SIDE_COUNT; side++) {
        g_autofree char *title =
            g_strconcat(side == SIDE_OLD ? "old: " : "new: ", origins[side], NULL);
        fputc('\n', terminal->file);
        summary_text_print(terminal, diff->views[side], title);
        int64_t whole_ns = diff->whole.sides[side].time_ns;
        report.time_width =
            MAX(report.time_width, (int)strlen(diff_description_signed(whole_ns).text));
    }
    print_waits(&report);
    if (diff_node_count(diff))
        print_tables(&report);
}

char *diff_text_gate(const struct diff *diff, double limit_percent)
{
    const struct sampling *sampling = &diff->sampling;
    enum gate gate = significance_gate(sampling, limit_percent);
    if (gate == GATE_CUT_SHORT)
        return g_strdup("Cannot tell: a profile is cut short. Record it again.");
    if (gate == GATE_TOO_FEW_SAMPLES)
        return g_strdup_printf(
            "Too few samples to tell: %s old and %s new, but it needs some in each profile and %d "
            "in one of them. Record for longer, raise --frequency, or "
            "check the filters.",
            format_count(sampling->samples[SIDE_OLD]).text,
            format_count(sampling->samples[SIDE_NEW]).text, GATE_MIN_SAMPLES);

    static const char *const endings[] = {
        [GATE_PASSED] = "",
        [GATE_PASSED_WITHIN_NOISE] = " The excess is within sampling noise: record for longer.",
        [GATE_FAILED] = " The excess is beyond sampling noise.",
    };
    const struct change *cpu = &sampling->cpu;
    return g_strdup_printf(
        "%s: CPU time%s changed by %+.1f%% (noise %.1f%%); the limit is +%g%%.%s",
        gate == GATE_FAILED ? "Failed" : "Passed",
        diff->normalization.per == PER_SECOND ? " per second" : "",
        percent_of_old(cpu, change_ns(cpu)),
        percent_of_old(cpu, significance_total_noise_ns(sampling)), limit_percent, endings[gate]);
}
