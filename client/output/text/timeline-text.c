#include "client/output/text/timeline-text.h"

#include <math.h>

#include "client/output/text/highlight.h"
#include "client/output/text/shorten.h"
#include "client/output/text/summary-text.h"
#include "client/present/escape.h"
#include "client/present/view-description.h"
#include "common/clock.h"

#define DEFAULT_COLUMNS 100
#define DEFAULT_TRACKS 10
#define NAME_WIDTH 15 /* the kernel's limit on a process name */
#define LONG_NAME_WIDTH 28
#define FIGURE_WIDTH 9
#define TOTAL_ROWS 3
#define LEVELS 8
/* A label narrower than this would be unreadable, and is not drawn. */
#define LABEL_MIN_WIDTH 6
#define LISTED_EVENTS_MAX 12

enum sign {
    SIGN_START,
    SIGN_EXEC,
    SIGN_LOAD,
    SIGN_EXIT,
    SIGN_MARK,
    SIGN_GAP,
    SIGN_LOSS,
    SIGN_COUNT
};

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

/* A mark or a library load whose name is printed. */
struct note {
    int64_t time_ns;
    enum sign sign;
    const char *name;
    const struct process *process;    /* or NULL */
    const struct timeline_mark *mark; /* or NULL */
};

struct chart {
    const struct terminal *terminal;
    const struct view *view;
    const struct timeline *timeline;
    const struct time_axis *axis;
    int width;
    bool used[SIGN_COUNT];
    bool has_shared_track;
    bool is_gap[TIMELINE_MAX_BUCKETS];
    GArray *notes;
};

static int name_width(const struct view *view)
{
    enum grouping by = view->filters->by;
    bool is_short = by == GROUP_BY_PROCESS || by == GROUP_BY_THREAD || by == GROUP_BY_USER ||
                    by == GROUP_BY_NONE;
    return is_short ? NAME_WIDTH : LONG_NAME_WIDTH;
}

static int margin_width(const struct view *view)
{
    return name_width(view) + 1 + FIGURE_WIDTH + 1;
}

uint32_t timeline_text_bucket_count(const struct terminal *terminal, const struct view *view)
{
    return CLAMP((terminal->columns ?: DEFAULT_COLUMNS) - margin_width(view), 10,
                 TIMELINE_MAX_BUCKETS);
}

static const char *glyph(const struct chart *chart, enum sign sign)
{
    return signs[sign].glyphs[chart->terminal->unicode];
}

static const char *bar_glyph(const struct chart *chart, int level)
{
    static const char *const bars[2][LEVELS] = {
        {"_", ".", ":", "-", "=", "+", "*", "#"},
        {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"},
    };
    return bars[chart->terminal->unicode][CLAMP(level, 1, LEVELS) - 1];
}

static struct short_text format_load(double load)
{
    struct short_text result;
    if (load >= 1.995)
        g_snprintf(result.text, sizeof result.text, "%.1f CPUs", load);
    else
        g_snprintf(result.text, sizeof result.text, "%.*f%%", load < 0.0995 ? 1 : 0, 100 * load);
    return result;
}

/* Prints the row, with `name` and `figure` in the left margin. `name` need not be escaped. */
static void print_row(const struct chart *chart, const struct chart_row *row, enum style style,
                      const char *name, const char *figure)
{
    g_autofree char *safe = shorten_text(chart->terminal, name, name_width(chart->view));
    g_autoptr(GString) margin = g_string_new(NULL);
    terminal_append(chart->terminal, margin, style, safe);
    int padding = margin_width(chart->view) - 1 - terminal_width(safe) - terminal_width(figure);
    g_string_append_printf(margin, "%*s", MAX(padding, 1), "");
    terminal_append(chart->terminal, margin, style == STYLE_STRONG ? STYLE_PLAIN : style, figure);
    g_string_append_c(margin, ' ');
    chart_row_print(row, margin->str);
}

static void put_sign(struct chart *chart, struct chart_row *row, int column, enum sign sign)
{
    chart->used[sign] |= chart_row_put(row, column, signs[sign].style, glyph(chart, sign));
}

/* `part` is the bar's fraction of its full height. When there are highlights, bars are not coloured
 * by load, so that the highlights stand out. */
static enum style bar_style(const struct chart *chart, struct bucket bucket, double part)
{
    if (chart->timeline->total->highlighted_ns)
        return bucket.highlighted_ns > bucket.cpu_ns / 2 ? highlight_style(bucket.colour)
                                                         : STYLE_FAINT;
    if (part > 2.0 / 3)
        return STYLE_HOT;
    return part > 1.0 / 3 ? STYLE_WARM : STYLE_COOL;
}

/* Draws row `tier`, counted from the bottom, of a bar chart that is `tiers` rows high. A bar has
 * full height at `full_load`. */
static struct chart_row *draw_bars(struct chart *chart, const struct track *track, double full_load,
                                   int tier, int tiers)
{
    struct chart_row *row = chart_row_new(chart->terminal, chart->width);
    for (int i = 0; i < chart->width; i++) {
        double part = track_bucket(track, i).load / full_load;
        int level = part > 0 ? (int)MAX(lround(part * LEVELS * tiers), 1) - tier * LEVELS : 0;
        if (level > 0)
            chart_row_put(row, i, bar_style(chart, track_bucket(track, i), part),
                          bar_glyph(chart, level));
        else if (chart->is_gap[i] && part <= 0)
            put_sign(chart, row, i, SIGN_GAP);
    }
    return row;
}

static struct chart_row *draw_waiting(const struct chart *chart, const struct track *track)
{
    const struct timeline *timeline = chart->timeline;
    struct chart_row *row = chart_row_new(chart->terminal, chart->width);
    for (int i = 0; i < chart->width; i++) {
        double part = (double)track_bucket(track, i).off_cpu_ns /
                      (double)(timeline->data_ns[i] ?: timeline->bucket_ns);
        const char *shade = part > 0.5 ? "▒" : "░";
        if (part > 0)
            chart_row_put(row, i, STYLE_WAITING,
                          chart->terminal->unicode ? shade
                          : part > 0.5             ? "~"
                                                   : ",");
    }
    return row;
}

/* Draws the function's name in `room` columns. It adds a space before the name, and the percentage
 * after it, if they fit. */
static void draw_label(const struct chart *chart, struct chart_row *row,
                       const struct stretch *stretch, int column, int room)
{
    const struct function *function = view_function(chart->view, stretch->function);
    int end = column + room;
    g_autofree char *name = shorten_label(chart->terminal, function, room);
    g_autofree char *share = g_strdup_printf(
        " %.0f%% ", floor(100.0 * (double)stretch->function_ns / (double)stretch->total_ns));
    if (room > terminal_width(name))
        chart_row_put(row, column++, STYLE_PLAIN, " ");
    chart_row_put(row, column, function->kind == FUNCTION_KERNEL ? STYLE_KERNEL : STYLE_PLAIN,
                  name);
    column += terminal_width(name);
    if (stretch->is_share_firm && column + (int)strlen(share) <= end)
        chart_row_put(row, column, STYLE_FAINT, share);
    else if (column < end)
        chart_row_put(row, column, STYLE_PLAIN, " ");
}

/* Counts the consecutive columns from `first` in which the track has no CPU time or, with
 * `is_wait`, no waiting. */
static int count_idle(const struct chart *chart, const struct track *track, bool is_wait, int first)
{
    int end = first;
    while (end < chart->width &&
           !(is_wait ? track_bucket(track, end).off_cpu_ns : track_bucket(track, end).cpu_ns))
        end++;
    return end - first;
}

/* Draws "└ parse 97% ───┘", or "└┘ parse 97%" for a short stretch. A label outside its brackets is
 * drawn only under idle columns, because under busy columns it would seem to describe them. */
static void draw_stretch(const struct chart *chart, struct chart_row *row,
                         const struct stretch *stretch, int idle_after)
{
    bool unicode = chart->terminal->unicode;
    int first = (int)stretch->first;
    int last = (int)stretch->last;
    g_autofree char *whole =
        shorten_label(chart->terminal, view_function(chart->view, stretch->function), G_MAXINT);
    int inside = last - first - 1;
    bool is_beside = inside < terminal_width(whole) && idle_after - 1 > inside;
    int room = is_beside ? idle_after - 1 : inside;
    if (room < MIN(terminal_width(whole), LABEL_MIN_WIDTH))
        return;
    draw_label(chart, row, stretch, is_beside ? last + 1 : first + 1, room);
    chart_row_put(row, first, STYLE_FAINT, unicode ? "└" : "|");
    chart_row_put(row, last, STYLE_FAINT, unicode ? "┘" : "|");
    for (int i = first; i < last; i++)
        chart_row_put(row, i, STYLE_FAINT, unicode ? "─" : "-");
}

static struct chart_row *draw_stretches(const struct chart *chart, const struct track *track,
                                        bool is_wait)
{
    const GArray *stretches = is_wait ? track->waits : track->stretches;
    struct chart_row *row = chart_row_new(chart->terminal, chart->width);
    for (guint i = 0; i < stretches->len; i++) {
        const struct stretch *stretch = &g_array_index(stretches, struct stretch, i);
        draw_stretch(chart, row, stretch,
                     count_idle(chart, track, is_wait, (int)stretch->last + 1));
    }
    return row;
}

static bool put_event(struct chart *chart, struct chart_row *row, int64_t time_ns, enum sign sign)
{
    struct range range = chart->timeline->range;
    if (time_ns < range.since_ns || time_ns > range.until_ns)
        return false;
    put_sign(chart, row, (int)timeline_bucket_at(chart->timeline, time_ns), sign);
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
        chart_row_put(row, column, signs[note->sign].style, label);
    }
}

static struct chart_row *draw_process(struct chart *chart, const struct process *process)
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
                                   process, NULL});
        else
            put_event(chart, row, library->loaded_ns, SIGN_LOAD);
    }
    label_notes(chart, row, first_note);
    return row;
}

static void print_waiting(const struct chart *chart, const struct track *track)
{
    if (!track->off_cpu_ns)
        return;
    scoped(chart_row) shades = draw_waiting(chart, track);
    print_row(chart, shades, STYLE_WAITING, "  waiting", format_duration(track->off_cpu_ns).text);
    scoped(chart_row) waits = draw_stretches(chart, track, true);
    if (!chart_row_is_empty(waits))
        print_row(chart, waits, STYLE_PLAIN, "", "");
}

/* True if a track's `count` is of threads, and not of processes. */
static bool counts_threads(const struct chart *chart)
{
    enum track_kind kind = chart->timeline->kind;
    return kind == TRACK_THREAD ||
           (kind == TRACK_GROUP && grouping_needs_threads(chart->view->filters->by));
}

static const char *margin_name(const struct chart *chart, const struct track *track)
{
    bool label_fits = chart->timeline->kind == TRACK_PROCESS && !track->container &&
                      strlen(track->label) <= NAME_WIDTH;
    return label_fits && g_str_has_prefix(track->label, track->name) ? track->label : track->name;
}

/* Says whose track follows, if its name does not: "cc1plus parser.cc  in container builder". */
static void print_owner(const struct chart *chart, const struct track *track)
{
    const struct terminal *terminal = chart->terminal;
    int room = (margin_width(chart->view) + chart->width) / 2;
    bool has_container = track->container && track->container != track->name;
    /* A container alone would read as the heading of all the tracks below. */
    bool has_label = has_container || !strstr(margin_name(chart, track), track->label);
    g_autoptr(GString) line = g_string_new(NULL);
    if (has_label) {
        g_autofree char *label = shorten_text(terminal, track->label, room);
        terminal_append(terminal, line, STYLE_STRONG, label);
    }
    if (has_container) {
        g_autofree char *container = shorten_text(terminal, track->container, MAX(room - 15, 8));
        g_autofree char *text = g_strconcat("  in container ", container, NULL);
        terminal_append(terminal, line, STYLE_FAINT, text);
    }
    if (line->len)
        fprintf(terminal->file, "%s\n", line->str);
}

static char *describe_members(const struct chart *chart, const struct track *track)
{
    const char *tasks = chart->timeline->kind == TRACK_GROUP ? "processes" : "runs";
    if (track->count > 1)
        return g_strdup_printf("  %s %s", format_count(track->count).text,
                               counts_threads(chart) ? "threads" : tasks);
    return track->tid ? g_strdup_printf("  tid %u", track->tid)
                      : g_strdup_printf("  pid %u", track->process->pid);
}

static void print_track(struct chart *chart, const struct track *track, double full_load,
                        bool with_process)
{
    scoped(chart_row) bars = draw_bars(chart, track, full_load, 0, 1);
    if (chart->timeline->kind == TRACK_NAME) {
        print_row(chart, bars, STYLE_STRONG, track->name, format_load(track->peak_load).text);
        return;
    }
    print_owner(chart, track);
    print_row(chart, bars, STYLE_STRONG, margin_name(chart, track),
              format_duration(track->cpu_ns).text);
    g_autofree char *id = describe_members(chart, track);
    scoped(chart_row) stretches = draw_stretches(chart, track, false);
    print_row(chart, stretches, STYLE_FAINT, id, "");
    print_waiting(chart, track);
    if (!track->process || !with_process)
        return;
    scoped(chart_row) events = draw_process(chart, track->process);
    g_autofree char *owner =
        counts_threads(chart) ? g_strdup_printf("  pid %u", track->process->pid) : g_strdup("");
    if (!chart_row_is_empty(events))
        print_row(chart, events, STYLE_FAINT, owner, "");
}

static void print_total(struct chart *chart)
{
    const struct track *total = chart->timeline->total;
    for (int tier = TOTAL_ROWS - 1; tier >= 0 && total->cpu_ns; tier--) {
        scoped(chart_row) bars = draw_bars(chart, total, total->peak_load, tier, TOTAL_ROWS);
        if (tier == TOTAL_ROWS - 1)
            print_row(chart, bars, STYLE_STRONG, "total", format_load(total->peak_load).text);
        else
            print_row(chart, bars, STYLE_FAINT, "", tier ? "" : "0");
    }
}

static void print_marks_and_losses(struct chart *chart)
{
    const struct timeline *timeline = chart->timeline;
    scoped(chart_row) marks = chart_row_new(chart->terminal, chart->width);
    for (guint i = 0; i < timeline->marks->len; i++) {
        const struct timeline_mark *mark = &g_array_index(timeline->marks, struct timeline_mark, i);
        put_note(chart, marks, (struct note){mark->time_ns, SIGN_MARK, mark->name, NULL, mark});
    }
    label_notes(chart, marks, 0);
    if (timeline->marks->len)
        print_row(chart, marks, STYLE_FAINT, "marks", "");

    scoped(chart_row) losses = chart_row_new(chart->terminal, chart->width);
    for (guint i = 0; i < timeline->losses->len; i++) {
        const struct event *loss = &g_array_index(timeline->losses, struct event, i);
        uint32_t last = timeline_bucket_at(timeline, loss->time_ns + loss->duration_ns);
        for (uint32_t index = timeline_bucket_at(timeline, loss->time_ns); index <= last; index++)
            put_sign(chart, losses, (int)index, SIGN_LOSS);
    }
    if (timeline->losses->len)
        print_row(chart, losses, STYLE_WARNING, "lost", "");
}

/* The axis line shows every gap, including those too short to leave a track's column empty. */
static void print_axis(struct chart *chart)
{
    scoped(chart_row) rule = chart_row_new(chart->terminal, chart->width);
    scoped(chart_row) labels = chart_row_new(chart->terminal, chart->width);
    for (int i = 0; i < chart->width; i++)
        if (chart->is_gap[i])
            put_sign(chart, rule, i, SIGN_GAP);
    time_axis_draw(chart->axis, chart->timeline->bucket_ns, chart->terminal->unicode, rule, labels);
    print_row(chart, rule, STYLE_PLAIN, "", "");
    print_row(chart, labels, STYLE_PLAIN, "", "");
}

static void find_gaps(struct chart *chart)
{
    const struct timeline *timeline = chart->timeline;
    for (guint i = 0; i < timeline->gaps->len; i++) {
        const struct event *gap = &g_array_index(timeline->gaps, struct event, i);
        uint32_t last = timeline_bucket_at(timeline, gap->time_ns + gap->duration_ns - 1);
        for (uint32_t index = timeline_bucket_at(timeline, gap->time_ns); index <= last; index++)
            chart->is_gap[index] = true;
    }
}

static void print_legend(const struct chart *chart, double full_load)
{
    const struct timeline *timeline = chart->timeline;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "A column is %s%s.", format_duration(timeline->bucket_ns).text,
                    timeline->kind == TRACK_NAME ? ", and shows its busiest 10 s" : "");
    if (full_load > 0)
        g_string_append_printf(text, " In a track, %s is %s%s.", bar_glyph(chart, LEVELS),
                               format_load(full_load).text, full_load < 1.995 ? " of a CPU" : "");
    if (chart->has_shared_track)
        g_string_append_printf(text, " %s under %s are added up by name.",
                               timeline->kind == TRACK_THREAD ? "Threads seen for" : "Runs",
                               format_duration(timeline->brief_ns).text);
    if (timeline->total->highlighted_ns)
        g_string_append(text, " Columns that are mostly highlighted have that colour.");
    terminal_print_wrapped(chart->terminal, STYLE_FAINT, 0, text->str);

    g_string_truncate(text, 0);
    for (int sign = 0; sign < SIGN_COUNT; sign++)
        if (chart->used[sign])
            g_string_append_printf(text, "  %s %s", glyph(chart, sign), signs[sign].meaning);
    if (text->len)
        terminal_print_wrapped(chart->terminal, STYLE_FAINT, 0, g_strchug(text->str));
}

static void print_rest(const struct chart *chart, guint shown)
{
    const struct timeline *timeline = chart->timeline;
    int64_t rest_ns = 0;
    uint64_t count = 0;
    for (guint i = shown; i < timeline->tracks->len; i++) {
        const struct track *track = timeline->tracks->pdata[i];
        rest_ns += track->cpu_ns;
        count += MAX(track->count, 1);
    }
    struct short_text members =
        timeline->kind == TRACK_NAME ? format_counted(count, "name", "names")
        : counts_threads(chart)      ? format_counted(count, "thread", "threads")
                                     : format_counted(count, "process", "processes");
    g_autofree char *text = g_strdup_printf(
        "Only in the total: %s with %s ms (%s) of CPU. --min 0 shows all.", members.text,
        format_milliseconds(rest_ns).text, format_percent(rest_ns, timeline->total->cpu_ns).text);
    if (shown < timeline->tracks->len)
        terminal_print_wrapped(chart->terminal, STYLE_FAINT, 0, text);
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
    if (note->mark && !note->mark->pid)
        return note->mark->uid ? g_strdup_printf("  by user %u", note->mark->uid)
                               : g_strdup("  by root");
    g_autofree char *process =
        escape_for_terminal(note->mark ? note->mark->process : note->process->label);
    return g_strconcat(*process ? "  in " : "", process, NULL);
}

static void print_notes(const struct chart *chart)
{
    g_array_sort(chart->notes, compare_notes);
    for (guint i = 0; i < MIN(chart->notes->len, LISTED_EVENTS_MAX); i++) {
        const struct note *note = &g_array_index(chart->notes, struct note, i);
        g_autoptr(GString) line = g_string_new(i ? "" : "\n");
        g_autofree char *name =
            shorten_text(chart->terminal, note->name, MAX(chart->width - 20, 20));
        terminal_append(chart->terminal, line, signs[note->sign].style, glyph(chart, note->sign));
        g_string_append_printf(line, " %s  %s:%s", time_axis_label(chart->axis, note->time_ns).text,
                               note->process ? "load" : "mark", name);
        g_autofree char *owner = describe_owner(note);
        terminal_append(chart->terminal, line, STYLE_FAINT, owner);
        fprintf(chart->terminal->file, "%s\n", line->str);
    }
    if (chart->notes->len > LISTED_EVENTS_MAX)
        fprintf(chart->terminal->file, "  and %s more: narrow the range\n",
                format_count(chart->notes->len - LISTED_EVENTS_MAX).text);
}

static void print_peak(const struct chart *chart)
{
    const struct timeline *timeline = chart->timeline;
    if (timeline->peak.since_ns == timeline->peak.until_ns)
        return;
    double load = timeline->total->peak_load;
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "\nPeak of %s%s:\n  ", format_load(load).text,
                    load < 1.995 ? " of a CPU" : "");
    terminal_append(chart->terminal, line, STYLE_STRONG,
                    time_axis_flags(chart->axis, timeline->peak).text);
    fprintf(chart->terminal->file, "%s\n", line->str);
}

static void print_tracks(struct chart *chart, const GPtrArray *tracks, double full_load)
{
    g_autoptr(GHashTable) drawn_processes = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < tracks->len; i++) {
        const struct track *track = tracks->pdata[i];
        if (!i || chart->timeline->kind != TRACK_NAME)
            fputc('\n', chart->terminal->file);
        chart->has_shared_track |= track->count > 1 && chart->timeline->kind != TRACK_GROUP;
        print_track(chart, track, full_load,
                    g_hash_table_add(drawn_processes, (void *)track->process));
    }
}

static int compare_starts(const void *left, const void *right)
{
    const struct track *first = *(struct track *const *)left;
    const struct track *second = *(struct track *const *)right;
    if (first->start_ns != second->start_ns)
        return first->start_ns < second->start_ns ? -1 : 1;
    return (first->tid > second->tid) - (first->tid < second->tid);
}

void timeline_text_print(const struct terminal *terminal, const struct view *view,
                         const struct timeline *timeline, const struct time_axis *axis,
                         double min_percent)
{
    g_autoptr(GArray) notes = g_array_new(FALSE, FALSE, sizeof(struct note));
    struct chart chart = {terminal,      view, timeline, axis, (int)timeline->bucket_count,
                          .notes = notes};
    guint shown = min_percent < 0 ? MIN(timeline->tracks->len, DEFAULT_TRACKS)
                                  : timeline_count_above(timeline, min_percent);
    g_autoptr(GPtrArray) tracks = g_ptr_array_new();
    double full_load = 0;
    for (guint i = 0; i < shown; i++) {
        g_ptr_array_add(tracks, timeline->tracks->pdata[i]);
        full_load = MAX(full_load, ((const struct track *)tracks->pdata[i])->peak_load);
    }
    /* Sampling noise puts a busy thread slightly above or below one CPU, so round the scale to one
     * CPU. */
    if (full_load > 0.8 && full_load < 1.3)
        full_load = 1;
    if (timeline->kind == TRACK_PROCESS || timeline->kind == TRACK_THREAD)
        g_ptr_array_sort(tracks, compare_starts);

    find_gaps(&chart);
    print_marks_and_losses(&chart);
    print_total(&chart);
    print_tracks(&chart, tracks, full_load ?: 1);
    print_axis(&chart);
    fputc('\n', terminal->file);
    print_legend(&chart, full_load);
    print_rest(&chart, shown);
    print_notes(&chart);
    print_peak(&chart);
}

void timeline_text_print_totals_header(const struct terminal *terminal, const struct view *view,
                                       const char *origin)
{
    g_autofree char *filters = filters_describe(view->filters);
    g_autofree char *title = g_strdup_printf("%s on %s%s%s", origin, view->profile->host,
                                             *filters ? ", with " : "", filters);
    g_autofree char *safe = escape_for_terminal(title);
    terminal_print_wrapped(terminal, STYLE_STRONG, 2, safe);

    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s (%s)", format_range(view->range.since_ns, view->range.until_ns).text,
                    format_duration(view->range.until_ns - view->range.since_ns).text);
    terminal_print_wrapped(terminal, STYLE_PLAIN, 2, line->str);
    g_string_printf(line, "%s ms of CPU in stored totals; the figures below are peaks",
                    format_milliseconds(view->summary.cpu_ns).text);
    terminal_print_wrapped(terminal, STYLE_PLAIN, 2, line->str);
    g_auto(GStrv) caveats = view_description_notes(view);
    for (char **caveat = caveats; *caveat; caveat++) {
        g_string_printf(line, "! %s", *caveat);
        terminal_print_wrapped(terminal, STYLE_WARNING, 2, line->str);
    }
    fputc('\n', terminal->file);
}
