#include "client/output/text/timeline-waits.h"

#include <math.h>

#include "client/analysis/wait-lanes.h"
#include "common/clock.h"
#include "common/compare.h"

/* A column of a reason's row is drawn if it has this much waiting, or this share of its time. That
 * leaves out the delays that every thread has now and then. */
#define VISIBLE_NS (100 * NS_PER_MS)
#define VISIBLE_SHARE 0.05

enum style chart_reason_style(enum wait_reason reason)
{
    switch (reason) {
    case WAIT_LOCK:
        return STYLE_RED;
    case WAIT_DISK:
    case WAIT_PAGE:
        return STYLE_MAGENTA;
    case WAIT_CPU:
        return STYLE_YELLOW;
    default:
        return STYLE_BLUE;
    }
}

static void print_reason_row(struct chart *chart, const struct chart_row *row,
                             enum wait_reason reason, const char *figure)
{
    g_autofree char *name = g_strconcat("  ", wait_reason_name(reason), " wait", NULL);
    chart_print_row(chart, row, chart_reason_style(reason), name, figure);
}

void chart_print_lanes(struct chart *chart)
{
    const struct timeline *timeline = chart->timeline;
    g_autoptr(GArray) lanes = wait_lanes_new(timeline, WAIT_REASON_COUNT);
    if (!lanes->len)
        return;
    chart->has_lanes = true;
    scoped(chart_row) blank = chart_row_new(chart->terminal, chart->width);
    chart_print_row(chart, blank, STYLE_STRONG, "stalled", "threads");
    for (guint i = 0; i < lanes->len; i++) {
        const struct wait_lane *lane = &g_array_index(lanes, struct wait_lane, i);
        scoped(chart_row) row = chart_row_new(chart->terminal, chart->width);
        for (int column = 0; column < chart->width; column++) {
            double share = wait_lane_share(lane, timeline, column);
            /* A full block would join the lane above. */
            if (share > 0)
                chart_row_put(row, column, chart_reason_style(lane->reason),
                              chart_bar_glyph(chart, (int)lround(share * (CHART_LEVELS - 1))));
        }
        g_autofree char *figure =
            g_strdup_printf(lane->top_threads < 1 ? "%.2g" : "%.0f", lane->top_threads);
        print_reason_row(chart, row, lane->reason, figure);
    }
}

static double share_of_column(const struct chart *chart, int column, int64_t time_ns)
{
    return (double)time_ns /
           (double)(chart->timeline->data_ns[column] ?: chart->timeline->bucket_ns);
}

static const char *shade(const struct chart *chart, bool is_most)
{
    static const char *const shades[2][2] = {{",", "~"}, {"░", "▒"}};
    return shades[chart->terminal->unicode][is_most];
}

static int compare_reasons(const void *left, const void *right, void *track)
{
    const int64_t *times_ns = ((const struct track *)track)->reason_ns;
    return ORDER(times_ns[*(const enum wait_reason *)left],
                 times_ns[*(const enum wait_reason *)right]);
}

bool chart_print_reasons(struct chart *chart, const struct track *track)
{
    g_autoptr(GArray) reasons = g_array_new(FALSE, FALSE, sizeof(enum wait_reason));
    for (enum wait_reason reason = 0; reason < WAIT_REASON_COUNT; reason++)
        g_array_append_val(reasons, reason);
    /* The largest comes last, because the functions' names below mostly belong to it. */
    g_array_sort_with_data(reasons, compare_reasons, (void *)track);
    bool has_any = false;
    for (int i = 0; i < WAIT_REASON_COUNT; i++) {
        enum wait_reason reason = g_array_index(reasons, enum wait_reason, i);
        scoped(chart_row) row = chart_row_new(chart->terminal, chart->width);
        for (int column = 0; column < chart->width; column++) {
            int64_t time_ns = track_reason_ns(track, reason, column);
            double share = share_of_column(chart, column, time_ns);
            if (time_ns >= VISIBLE_NS || share >= VISIBLE_SHARE)
                chart_row_put(row, column, chart_reason_style(reason), shade(chart, share > 0.5));
        }
        if (chart_row_is_empty(row))
            continue;
        print_reason_row(chart, row, reason, format_duration(track->reason_ns[reason]).text);
        has_any = chart->has_shades = true;
    }
    return has_any;
}

void chart_print_waiting(struct chart *chart, const struct track *track)
{
    scoped(chart_row) row = chart_row_new(chart->terminal, chart->width);
    for (int column = 0; column < chart->width; column++) {
        double share = share_of_column(chart, column, track_bucket(track, column).off_cpu_ns);
        if (share > 0)
            chart_row_put(row, column, STYLE_FAINT, shade(chart, share > 0.5));
    }
    chart_print_row(chart, row, STYLE_FAINT, "  all waiting",
                    format_duration(track->off_cpu_ns).text);
    chart->has_shades = true;
}

void chart_print_wait_legend(const struct chart *chart)
{
    const struct track *total = chart->timeline->total;
    g_autoptr(GString) text = g_string_new(NULL);
    if (chart->has_lanes)
        g_string_append_printf(text,
                               " Under \"stalled\", %s is that many threads waiting, on average.",
                               chart_bar_glyph(chart, CHART_LEVELS - 1));
    if (chart->has_shades)
        g_string_append_printf(
            text, " In a track, %s is waiting for over half of the column, and %s for less.",
            shade(chart, true), shade(chart, false));
    if (total->off_cpu_ns > total->stalled_ns)
        g_string_append(
            text,
            chart->draws_idle
                ? " Only \"all waiting\" includes threads that were waiting for work."
                : " Threads that were only waiting for work are drawn with --pid or --process.");
    if (text->len)
        terminal_print_wrapped(chart->terminal, STYLE_FAINT, 0, g_strchug(text->str));
}
