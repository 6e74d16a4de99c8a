#include "client/output/text/timeline-tracks.h"

#include <math.h>

#include "client/output/text/highlight.h"
#include "client/output/text/shorten.h"
#include "client/output/text/timeline-events.h"
#include "client/output/text/timeline-waits.h"

#define TOTAL_ROWS 3
/* A label narrower than this would be unreadable, and is not drawn. */
#define LABEL_MIN_WIDTH 6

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
        int level =
            part > 0 ? (int)MAX(lround(part * CHART_LEVELS * tiers), 1) - tier * CHART_LEVELS : 0;
        if (level > 0)
            chart_row_put(row, i, bar_style(chart, track_bucket(track, i), part),
                          chart_bar_glyph(chart, level));
        else if (chart->is_gap[i] && part <= 0)
            chart_put_sign(chart, row, i, SIGN_GAP);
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

/* Counts the consecutive columns from `first` in which the track has no time of this kind. */
static int count_idle(const struct chart *chart, const struct track *track, enum time_kind kind,
                      int first)
{
    int end = first;
    while (end < chart->width && !track_time_ns(track, kind, end))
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
                                        enum time_kind kind)
{
    const GArray *stretches = track_stretches(track, kind);
    struct chart_row *row = chart_row_new(chart->terminal, chart->width);
    for (guint i = 0; i < stretches->len; i++) {
        const struct stretch *stretch = &g_array_index(stretches, struct stretch, i);
        draw_stretch(chart, row, stretch, count_idle(chart, track, kind, (int)stretch->last + 1));
    }
    return row;
}

static void print_stretches(const struct chart *chart, const struct track *track,
                            enum time_kind kind)
{
    scoped(chart_row) row = draw_stretches(chart, track, kind);
    if (!chart_row_is_empty(row))
        chart_print_row(chart, row, STYLE_PLAIN, "", "");
}

static void print_waiting(struct chart *chart, const struct track *track)
{
    bool has_reasons = chart_print_reasons(chart, track);
    if (has_reasons)
        print_stretches(chart, track, TIME_STALLED);
    if (!chart->draws_idle || track->off_cpu_ns == (has_reasons ? track->stalled_ns : 0))
        return;
    chart_print_waiting(chart, track);
    print_stretches(chart, track, TIME_WAITING);
}

static const char *margin_name(const struct chart *chart, const struct track *track)
{
    bool label_fits = chart->timeline->kind == TRACK_PROCESS && !track->container &&
                      strlen(track->label) <= CHART_NAME_WIDTH;
    return label_fits && g_str_has_prefix(track->label, track->name) ? track->label : track->name;
}

/* Says whose track follows, if its name does not: "cc1plus parser.cc  in container builder". */
static void print_owner(const struct chart *chart, const struct track *track)
{
    const struct terminal *terminal = chart->terminal;
    int room = (chart_margin_width(chart->view) + chart->width) / 2;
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
    if (track->has_pool && (track->count == 1 || chart_counts_threads(chart)))
        return g_strdup("  pooled");
    if (track->count > 1)
        return g_strdup_printf("  %s %s", format_count(track->count).text,
                               chart_counts_threads(chart) ? "threads" : tasks);
    return track->tid ? g_strdup_printf("  tid %u", track->tid)
                      : g_strdup_printf("  pid %u", track->process->pid);
}

static void print_track(struct chart *chart, const struct track *track, double full_load,
                        bool with_process)
{
    scoped(chart_row) bars = draw_bars(chart, track, full_load, 0, 1);
    if (chart->timeline->kind == TRACK_NAME) {
        chart_print_row(chart, bars, STYLE_STRONG, track->name,
                        chart_format_load(track->peak_load).text);
        print_waiting(chart, track);
        return;
    }
    print_owner(chart, track);
    chart_print_row(chart, bars, STYLE_STRONG, margin_name(chart, track),
                    format_duration(track->cpu_ns).text);
    g_autofree char *id = describe_members(chart, track);
    scoped(chart_row) stretches = draw_stretches(chart, track, TIME_ON_CPU);
    chart_print_row(chart, stretches, STYLE_FAINT, id, "");
    print_waiting(chart, track);
    if (!track->process || !with_process)
        return;
    scoped(chart_row) events = chart_draw_process(chart, track->process);
    g_autofree char *owner = chart_counts_threads(chart)
                                 ? g_strdup_printf("  pid %u", track->process->pid)
                                 : g_strdup("");
    if (!chart_row_is_empty(events))
        chart_print_row(chart, events, STYLE_FAINT, owner, "");
}

void chart_print_total(struct chart *chart)
{
    const struct track *total = chart->timeline->total;
    for (int tier = TOTAL_ROWS - 1; tier >= 0 && total->cpu_ns; tier--) {
        scoped(chart_row) bars = draw_bars(chart, total, total->peak_load, tier, TOTAL_ROWS);
        if (tier == TOTAL_ROWS - 1)
            chart_print_row(chart, bars, STYLE_STRONG, "total",
                            chart_format_load(total->peak_load).text);
        else
            chart_print_row(chart, bars, STYLE_FAINT, "", tier ? "" : "0");
    }
}

void chart_print_tracks(struct chart *chart, const GPtrArray *tracks, double full_load)
{
    g_autoptr(GHashTable) drawn_processes = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < tracks->len; i++) {
        const struct track *track = tracks->pdata[i];
        if (!i || chart->timeline->kind != TRACK_NAME)
            fputc('\n', chart->terminal->file);
        chart->has_shared_track |=
            (track->count > 1 || track->has_pool) && chart->timeline->kind != TRACK_GROUP;
        print_track(chart, track, full_load,
                    g_hash_table_add(drawn_processes, (void *)track->process));
    }
}
