#include "client/output/text/timeline-text.h"

#include "client/output/text/timeline-events.h"
#include "client/output/text/timeline-stalls.h"
#include "client/output/text/timeline-tracks.h"
#include "client/output/text/timeline-waits.h"
#include "client/present/escape.h"
#include "client/present/view-description.h"
#include "common/clock.h"
#include "common/protocol.h"

#define DEFAULT_COLUMNS 100
#define DEFAULT_TRACKS 10
#define LISTED_STALLS 5
/* A stall is listed if it lasts this long, or for a whole column. */
#define LISTED_STALL_NS (100 * NS_PER_MS)
/* A peak that is an average over more than this is worth a timeline of its own. */
#define LONG_PEAK_NS (60 * NS_PER_S)

uint32_t timeline_text_bucket_count(const struct terminal *terminal, const struct view *view)
{
    return CLAMP((terminal->columns ?: DEFAULT_COLUMNS) - chart_margin_width(view), 10,
                 TIMELINE_MAX_BUCKETS);
}

void timeline_text_find_stalls(struct timeline *timeline, const struct view *view)
{
    timeline_find_stalls(timeline, view, LISTED_STALLS, MIN(timeline->bucket_ns, LISTED_STALL_NS));
}

/* The axis line shows every gap, including those too short to leave a track's column empty. */
static void print_axis(struct chart *chart)
{
    scoped(chart_row) rule = chart_row_new(chart->terminal, chart->width);
    scoped(chart_row) labels = chart_row_new(chart->terminal, chart->width);
    for (int i = 0; i < chart->width; i++)
        if (chart->is_gap[i])
            chart_put_sign(chart, rule, i, SIGN_GAP);
    time_axis_draw(chart->axis, chart->timeline->bucket_ns, chart->terminal->unicode, rule, labels);
    chart_print_row(chart, rule, STYLE_PLAIN, "", "");
    chart_print_row(chart, labels, STYLE_PLAIN, "", "");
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

static void describe_columns(const struct timeline *timeline, GString *text)
{
    struct short_text period = format_period(timeline->period_ns);
    g_string_printf(text, "A column is %s", format_duration(timeline->bucket_ns).text);
    if (timeline->kind != TRACK_NAME)
        g_string_append_c(text, '.');
    else if (timeline->period_ns == TOTAL_PERIOD_NS)
        g_string_append_printf(text, ", and shows its busiest %s.", period.text);
    else
        g_string_append_printf(
            text, ", and shows its busiest period. These totals have periods of up to %s.",
            period.text);

    if (timeline->thinned->len &&
        timeline->period_ns > timeline->range.until_ns - timeline->range.since_ns)
        g_string_append_printf(text,
                               " History keeps this time in periods of %s, so a shorter range is "
                               "only an estimate.",
                               period.text);
    else if (timeline->kind != TRACK_NAME && timeline->period_ns > timeline->bucket_ns)
        g_string_append_printf(text,
                               " Thinned samples are averaged over up to %s, so a shorter spike "
                               "may not show.",
                               period.text);
}

static void print_legend(const struct chart *chart, double full_load)
{
    const struct timeline *timeline = chart->timeline;
    g_autoptr(GString) text = g_string_new(NULL);
    describe_columns(timeline, text);
    if (full_load > 0)
        g_string_append_printf(
            text, " In a track, %s is %s%s.", chart_bar_glyph(chart, CHART_LEVELS),
            chart_format_load(full_load).text, full_load < 1.995 ? " of a CPU" : "");
    if (chart->has_shared_track)
        g_string_append_printf(text, " %s under %s are added up by name.",
                               timeline->kind == TRACK_THREAD ? "Threads seen for" : "Runs",
                               format_duration(timeline->brief_ns).text);
    if (timeline->total->highlighted_ns)
        g_string_append(text, " Columns that are mostly highlighted have that colour.");
    terminal_print_wrapped(chart->terminal, STYLE_FAINT, 0, text->str);
    chart_print_wait_legend(chart);
    chart_print_sign_legend(chart);
}

static void print_rest(const struct chart *chart, const GPtrArray *rest)
{
    const struct timeline *timeline = chart->timeline;
    int64_t rest_ns = 0;
    uint64_t count = 0;
    bool has_pool = false;
    int64_t stalled_ns = 0;
    for (guint i = 0; i < rest->len; i++) {
        const struct track *track = rest->pdata[i];
        stalled_ns += track->stalled_ns;
        rest_ns += track->cpu_ns;
        count += MAX(track->count, 1);
        has_pool |= track->has_pool;
    }
    struct short_text members =
        timeline->kind == TRACK_NAME  ? format_counted(count, "name", "names")
        : chart_counts_threads(chart) ? format_counted(count, "thread", "threads")
                                      : format_counted(count, "process", "processes");
    g_autofree char *stalled =
        stalled_ns ? g_strdup_printf(", stalled for %s", format_duration(stalled_ns).text)
                   : g_strdup("");
    g_autofree char *text = g_strdup_printf(
        "Only in the total: %s%s with %s ms (%s) of CPU%s. --min 0 shows all.",
        has_pool ? "at least " : "", members.text, format_milliseconds(rest_ns).text,
        format_percent(rest_ns, timeline->total->cpu_ns).text, stalled);
    if (rest->len)
        terminal_print_wrapped(chart->terminal, STYLE_FAINT, 0, text);
}

/* A shorter range is read from a finer level of history, if one is left. */
static void print_peak(const struct chart *chart, struct peak peak, int64_t period_ns)
{
    const struct timeline *timeline = chart->timeline;
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "Peak of %s%s", chart_format_load(peak.load).text,
                    peak.load < 1.995 ? " of a CPU" : "");
    if (timeline->kind == TRACK_NAME && timeline->period_ns > TOTAL_PERIOD_NS)
        g_string_append_printf(line, " over %s", format_period(period_ns).text);
    if (timeline->period_ns && period_ns > LONG_PEAK_NS)
        g_string_append(line, "; a timeline of this range may have more detail");
    g_string_append_c(line, ':');
    terminal_print_wrapped(chart->terminal, STYLE_PLAIN, 0, line->str);
    terminal_append(chart->terminal, g_string_assign(line, "  "), STYLE_STRONG,
                    time_axis_flags(chart->axis, peak.range).text);
    fprintf(chart->terminal->file, "%s\n", line->str);
}

static void print_peaks(const struct chart *chart)
{
    const struct timeline *timeline = chart->timeline;
    if (timeline->peak.since_ns == timeline->peak.until_ns)
        return;
    fputc('\n', chart->terminal->file);
    print_peak(chart, (struct peak){timeline->peak, timeline->total->peak_load},
               timeline->peak_period_ns);
    if (timeline->long_peak.load > 0)
        print_peak(chart, timeline->long_peak, timeline->period_ns);
}

static int compare_starts(const void *left, const void *right)
{
    const struct track *first = *(struct track *const *)left;
    const struct track *second = *(struct track *const *)right;
    if (first->start_ns != second->start_ns)
        return first->start_ns < second->start_ns ? -1 : 1;
    return (first->tid > second->tid) - (first->tid < second->tid);
}

static bool has_listed_stall(const struct timeline *timeline, const struct track *track)
{
    for (guint i = 0; i < timeline->stalls->len; i++)
        if (timeline_track_of(
                timeline, g_array_index(timeline->stalls, struct timeline_stall, i).stall.thread) ==
            track)
            return true;
    return false;
}

/* Divides the timeline's tracks into those to draw and the rest. */
static void choose_tracks(const struct chart *chart, double min_percent, GPtrArray *drawn,
                          GPtrArray *rest)
{
    const struct timeline *timeline = chart->timeline;
    bool is_default = min_percent < 0;
    guint count = is_default ? DEFAULT_TRACKS : timeline_count_above(timeline, min_percent);
    for (guint i = 0; i < timeline->tracks->len; i++) {
        struct track *track = timeline->tracks->pdata[i];
        bool is_blank =
            !chart->draws_idle && track->off_cpu_ns && !track->cpu_ns && !track->stalled_ns;
        bool is_drawn =
            is_default ? (i < count && !is_blank) || has_listed_stall(timeline, track) : i < count;
        g_ptr_array_add(is_drawn ? drawn : rest, track);
    }
}

void timeline_text_print(const struct terminal *terminal, const struct view *view,
                         const struct timeline *timeline, const struct time_axis *axis,
                         struct timeline_text_options options)
{
    g_autoptr(GArray) notes = g_array_new(FALSE, FALSE, sizeof(struct note));
    struct chart chart = {
        .terminal = terminal,
        .view = view,
        .timeline = timeline,
        .axis = axis,
        .source_flags = options.source_flags ?: "",
        .now_ns = options.now_ns,
        .width = (int)timeline->bucket_count,
        /* On a whole machine, nearly every track would have a solid row of idle waiting. */
        .draws_idle = timeline->has_exact_waits || !selection_is_empty(view->filters->selection),
        .notes = notes,
    };
    g_autoptr(GPtrArray) tracks = g_ptr_array_new();
    g_autoptr(GPtrArray) rest = g_ptr_array_new();
    choose_tracks(&chart, options.min_percent, tracks, rest);
    double full_load = 0;
    for (guint i = 0; i < tracks->len; i++)
        full_load = MAX(full_load, ((const struct track *)tracks->pdata[i])->peak_load);
    /* Sampling noise puts a busy thread slightly above or below one CPU, so round the scale to one
     * CPU. */
    if (full_load > 0.8 && full_load < 1.3)
        full_load = 1;
    if (timeline->kind == TRACK_PROCESS || timeline->kind == TRACK_THREAD)
        g_ptr_array_sort(tracks, compare_starts);

    find_gaps(&chart);
    chart_print_marks_and_losses(&chart);
    chart_print_total(&chart);
    chart_print_lanes(&chart);
    chart_print_stalls(&chart);
    chart_print_tracks(&chart, tracks, full_load ?: 1);
    print_axis(&chart);
    fputc('\n', terminal->file);
    print_legend(&chart, full_load);
    print_rest(&chart, rest);
    chart_print_notes(&chart);
    print_peaks(&chart);
    chart_list_stalls(&chart);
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
    g_string_printf(line, "%s ms of CPU in stored totals",
                    format_milliseconds(view->summary.cpu_ns).text);
    if (view->profile->wall)
        g_string_append_printf(line, " and %s ms of waiting",
                               format_milliseconds(view->summary.off_cpu_ns).text);
    g_string_append_printf(line, "; the %sfigures below are peaks",
                           view->profile->wall ? "CPU " : "");
    terminal_print_wrapped(terminal, STYLE_PLAIN, 2, line->str);
    g_auto(GStrv) caveats = view_description_notes(view);
    for (char **caveat = caveats; *caveat; caveat++) {
        g_string_printf(line, "! %s", *caveat);
        terminal_print_wrapped(terminal, STYLE_WARNING, 2, line->str);
    }
    fputc('\n', terminal->file);
}
