#include "client/output/text/timeline-events.h"

#include <stdlib.h>

#include "client/output/text/shorten.h"
#include "client/present/escape.h"
#include "common/compare.h"

#define LISTED_EVENTS_MAX 12

static bool put_event(struct chart *chart, struct chart_row *row, int64_t time_ns, enum sign sign)
{
    struct range range = chart->timeline->range;
    if (time_ns < range.since_ns || time_ns > range.until_ns)
        return false;
    chart_put_sign(chart, row, (int)timeline_bucket_at(chart->timeline, time_ns), sign);
    return true;
}

static void put_note(struct chart *chart, struct chart_row *row, struct note note)
{
    if (put_event(chart, row, note.time_ns, note.sign))
        g_array_append_val(chart->notes, note);
}

/* Writes the name of each note from index `first` onwards beside its symbol, if there is room. */
static void label_notes(const struct chart *chart, struct chart_row *row, guint first)
{
    for (guint i = first; i < chart->notes->len; i++) {
        const struct note *note = &g_array_index(chart->notes, struct note, i);
        int column = (int)timeline_bucket_at(chart->timeline, note->time_ns) + 1;
        int room = chart_row_room(row, column) - 2;
        if (room < 3)
            continue;
        g_autofree char *name = shorten_text(chart->terminal, note->name, room);
        g_autofree char *label = g_strconcat(" ", name, NULL);
        chart_row_put(row, column, chart_sign_style(note->sign), label);
    }
}

struct chart_row *chart_draw_process(struct chart *chart, const struct process *process)
{
    struct chart_row *row = chart_row_new(chart->terminal, chart->width);
    guint first_note = chart->notes->len;
    put_event(chart, row, process->start_ns, SIGN_START);
    put_event(chart, row, process->end_ns, SIGN_EXIT);
    for (guint i = 0; i < process->execs->len; i++)
        put_event(chart, row, g_array_index(process->execs, struct process_exec, i).time_ns,
                  SIGN_EXEC);
    for (guint i = 0; i < process->libraries->len; i++) {
        const struct process_library *library =
            &g_array_index(process->libraries, struct process_library, i);
        const char *slash = strrchr(library->path, '/');
        if (library->is_late)
            put_note(chart, row,
                     (struct note){library->loaded_ns, SIGN_LOAD, slash ? slash + 1 : library->path,
                                   process, NULL, 0});
        else
            put_event(chart, row, library->loaded_ns, SIGN_LOAD);
    }
    label_notes(chart, row, first_note);
    return row;
}

void chart_print_marks_and_losses(struct chart *chart)
{
    const struct timeline *timeline = chart->timeline;
    scoped(chart_row) marks = chart_row_new(chart->terminal, chart->width);
    for (guint i = 0; i < timeline->marks->len; i++) {
        const struct timeline_mark *mark = &g_array_index(timeline->marks, struct timeline_mark, i);
        put_note(chart, marks, (struct note){mark->time_ns, SIGN_MARK, mark->name, NULL, mark, 0});
    }
    label_notes(chart, marks, 0);
    if (timeline->marks->len)
        chart_print_row(chart, marks, STYLE_FAINT, "marks", "");

    scoped(chart_row) losses = chart_row_new(chart->terminal, chart->width);
    for (guint i = 0; i < timeline->losses->len; i++) {
        const struct event *loss = &g_array_index(timeline->losses, struct event, i);
        uint32_t last = timeline_bucket_at(timeline, loss->time_ns + loss->duration_ns);
        for (uint32_t index = timeline_bucket_at(timeline, loss->time_ns); index <= last; index++)
            chart_put_sign(chart, losses, (int)index, SIGN_LOSS);
    }
    if (timeline->losses->len)
        chart_print_row(chart, losses, STYLE_WARNING, "lost", "");
}

static int compare_notes(const void *left, const void *right)
{
    int64_t first = ((const struct note *)left)->time_ns;
    int64_t second = ((const struct note *)right)->time_ns;
    return (first > second) - (first < second);
}

/* Any user can create a mark with any name, so the list says which user or process made each
 * one. */
static char *describe_owner(const struct note *note)
{
    if (note->mark && !note->mark->process_entry)
        return note->mark->uid ? g_strdup_printf("  by user %u", note->mark->uid)
                               : g_strdup("  by root");
    g_assert(note->mark || note->process);
    g_autofree char *process =
        escape_for_terminal(note->mark ? note->mark->process : note->process->label);
    return g_strconcat(*process ? "  in " : "", process, NULL);
}

static int compare_repeats(const void *left, const void *right)
{
    return ORDER(((const struct note *)left)->repeats, ((const struct note *)right)->repeats);
}

/* Over days, a mark that recurs would fill the list. This keeps the first note of each name, and
 * puts the rarest first. */
static void merge_repeats(GArray *array)
{
    struct note *notes = (struct note *)array->data;
    g_autoptr(GHashTable) firsts = g_hash_table_new(g_str_hash, g_str_equal);
    guint count = 0;
    for (guint i = 0; i < array->len; i++) {
        struct note *first = g_hash_table_lookup(firsts, notes[i].name);
        if (first && first->sign == notes[i].sign) {
            first->repeats++;
            continue;
        }
        notes[count] = notes[i];
        g_hash_table_insert(firsts, (char *)notes[i].name, &notes[count++]);
    }
    g_array_sort(g_array_set_size(array, count), compare_repeats);
    qsort(array->data, MIN(count, LISTED_EVENTS_MAX), sizeof *notes, compare_notes);
}

void chart_print_notes(const struct chart *chart)
{
    g_array_sort(chart->notes, compare_notes);
    if (chart->timeline->thinned->len && chart->notes->len > LISTED_EVENTS_MAX)
        merge_repeats(chart->notes);
    for (guint i = 0; i < MIN(chart->notes->len, LISTED_EVENTS_MAX); i++) {
        const struct note *note = &g_array_index(chart->notes, struct note, i);
        g_autoptr(GString) line = g_string_new(i ? "" : "\n");
        g_autofree char *name =
            shorten_text(chart->terminal, note->name, MAX(chart->width - 20, 20));
        terminal_append(chart->terminal, line, chart_sign_style(note->sign),
                        chart_sign_glyph(chart, note->sign));
        g_string_append_printf(line, " %s  %s:%s", time_axis_label(chart->axis, note->time_ns).text,
                               note->process ? "load" : "mark", name);
        g_autofree char *owner = describe_owner(note);
        terminal_append(chart->terminal, line, STYLE_FAINT, owner);
        if (note->repeats)
            g_string_append_printf(line, ", the first of %s", format_count(note->repeats + 1).text);
        fprintf(chart->terminal->file, "%s\n", line->str);
    }
    if (chart->notes->len > LISTED_EVENTS_MAX)
        fprintf(chart->terminal->file, "  and %s more: narrow the range\n",
                format_count(chart->notes->len - LISTED_EVENTS_MAX).text);
}
