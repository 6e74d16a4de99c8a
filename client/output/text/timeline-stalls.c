#include "client/output/text/timeline-stalls.h"

#include "client/output/text/shorten.h"
#include "client/output/text/timeline-waits.h"
#include "client/present/escape.h"

#define NAME_WIDTH_MAX 60
#define LABEL_MIN_WIDTH 6

static const struct timeline_stall *stall_at(const struct chart *chart, guint index)
{
    return &g_array_index(chart->timeline->stalls, struct timeline_stall, index);
}

static struct short_text format_length(const struct stall *stall)
{
    struct short_text result;
    g_snprintf(result.text, sizeof result.text, "%s%.90s",
               stall->began_earlier || stall->is_ongoing ? ">" : "",
               format_duration(stall->length_ns).text);
    return result;
}

/* Writes the function's name after the columns from `first` to `last`, or else before them. */
static void label_stall(const struct chart *chart, struct chart_row *row, const struct stall *stall,
                        int first, int last)
{
    const struct function *function = view_function(chart->view, stall->function);
    g_autofree char *whole = shorten_label(chart->terminal, function, NAME_WIDTH_MAX);
    int before = first - 1;
    int after = chart->width - last - 2;
    bool is_after = after >= MIN(terminal_width(whole), before);
    int room = MIN(is_after ? after : before, NAME_WIDTH_MAX);
    if (room < MIN(terminal_width(whole), LABEL_MIN_WIDTH))
        return;
    g_autofree char *name = shorten_label(chart->terminal, function, room);
    chart_row_put(row, is_after ? last + 2 : before - terminal_width(name), STYLE_PLAIN, name);
}

void chart_print_stalls(const struct chart *chart)
{
    for (guint i = 0; i < chart->timeline->stalls->len; i++) {
        const struct stall *stall = &stall_at(chart, i)->stall;
        int first = (int)timeline_bucket_at(chart->timeline, stall->start_ns);
        int last = (int)timeline_bucket_at(chart->timeline, stall_range(stall).until_ns - 1);
        scoped(chart_row) row = chart_row_new(chart->terminal, chart->width);
        for (int column = first; column <= last; column++)
            chart_row_put(row, column, chart_reason_style(stall->reason),
                          chart->terminal->unicode ? "━" : "=");
        label_stall(chart, row, stall, first, last);
        g_autofree char *name = g_strdup_printf("stall %u", i + 1);
        chart_print_row(chart, row, STYLE_STRONG, name, format_length(stall).text);
    }
}

static void print_description(const struct chart *chart, guint index)
{
    const struct terminal *terminal = chart->terminal;
    const struct timeline_stall *listed = stall_at(chart, index);
    const struct stall *stall = &listed->stall;
    g_autofree char *function =
        shorten_label(terminal, view_function(chart->view, stall->function), NAME_WIDTH_MAX);
    g_autofree char *process = shorten_text(terminal, listed->process, NAME_WIDTH_MAX);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%u  %s  %s  %s wait in %s, %s", index + 1,
                    time_axis_label(chart->axis, stall->start_ns).text, format_length(stall).text,
                    wait_reason_name(stall->reason), function, process);
    if (*listed->thread && !g_str_has_prefix(listed->process, listed->thread)) {
        g_autofree char *thread = shorten_text(terminal, listed->thread, NAME_WIDTH_MAX);
        g_string_append_printf(text, ", thread %s", thread);
    }
    if (stall->began_earlier)
        g_string_append(text, "; it began before the range");
    if (stall->is_ongoing)
        g_string_append(text, "; it had not ended");
    if (listed->alike)
        g_string_append_printf(text, "; %s more like it meanwhile",
                               format_count(listed->alike).text);
    terminal_print_wrapped(terminal, STYLE_PLAIN, 3, text->str);
}

/* The command is never wrapped, so that it can be pasted. A pool has no id to choose it by. */
static void print_command(const struct chart *chart, const char *verb, const char *id_flag,
                          uint32_t id, struct range range)
{
    g_autofree char *source = escape_for_terminal(chart->source_flags);
    g_autofree char *choice = id ? g_strdup_printf(" %s %u", id_flag, id) : g_strdup("");
    g_autofree char *command =
        g_strdup_printf("profctl %s%s --wall%s %s", verb, source, choice,
                        time_axis_brief_flags(chart->axis, range, chart->now_ns).text);
    g_autoptr(GString) line = g_string_new("   ");
    terminal_append(chart->terminal, line, STYLE_STRONG, command);
    fprintf(chart->terminal->file, "%s\n", line->str);
}

/* Adds the stall's length on both sides, to show how the other threads changed when it began. */
static struct range surroundings(const struct chart *chart, const struct stall *stall)
{
    struct range whole = chart->timeline->range;
    struct range range = stall_range(stall);
    return (struct range){range.since_ns - MIN(stall->length_ns, range.since_ns - whole.since_ns),
                          range.until_ns + MIN(stall->length_ns, whole.until_ns - range.until_ns)};
}

void chart_list_stalls(const struct chart *chart)
{
    if (!chart->timeline->stalls->len)
        return;
    fputc('\n', chart->terminal->file);
    terminal_print_wrapped(chart->terminal, STYLE_PLAIN, 0,
                           "The longest stalls, each with a command for its stack:");
    for (guint i = 0; i < chart->timeline->stalls->len; i++) {
        const struct timeline_stall *listed = stall_at(chart, i);
        print_description(chart, i);
        print_command(chart, "tree", "--tid", listed->tid, stall_range(&listed->stall));
    }
    const struct timeline_stall *longest = stall_at(chart, 0);
    terminal_print_wrapped(chart->terminal, STYLE_PLAIN, 0,
                           longest->pid ? "What the threads of its process did around stall 1:"
                                        : "What all threads did around stall 1:");
    print_command(chart, "timeline --threads", "--pid", longest->pid,
                  surroundings(chart, &longest->stall));
}
