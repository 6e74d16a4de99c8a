#include "client/tui/timeline-bar.h"

#include <math.h>

#include "client/tui/stall-line.h"

#define EIGHTHS 8

struct time_axis timeline_bar_axis(const struct explorer *explorer)
{
    return (struct time_axis){
        .range = explorer->timeline->range,
        .is_relative = !explorer->choices.window.is_history,
        .zero_ns = explorer->data.samples->since_ns,
    };
}

struct range timeline_bar_range_at(const struct explorer *explorer, int one_x, int other_x)
{
    const struct timeline *timeline = explorer->timeline;
    int last = (int)timeline->bucket_count - 1;
    return (struct range){
        timeline_bucket_start_ns(timeline,
                                 CLAMP(MIN(one_x, other_x) - TIMELINE_BAR_MARGIN, 0, last)),
        timeline_bucket_start_ns(timeline,
                                 CLAMP(MAX(one_x, other_x) - TIMELINE_BAR_MARGIN, 0, last) + 1),
    };
}

static int column_at(const struct timeline *timeline, int64_t time_ns)
{
    return TIMELINE_BAR_MARGIN + (int)timeline_bucket_at(timeline, time_ns);
}

static bool is_chosen(const struct explorer *explorer, int x)
{
    struct range chosen = explorer->choices.window.chosen;
    return range_length_ns(chosen) && x >= column_at(explorer->timeline, chosen.since_ns) &&
           x <= column_at(explorer->timeline, chosen.until_ns - 1);
}

static const char *block_of(const struct canvas *canvas, int eighths)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const signs[] = {" ", "_", "_", ".", ".", ":", ":", "#", "#"};
    return canvas_glyph(canvas, blocks[eighths], signs[eighths]);
}

/* Sets the background of a column. Returns false if the column lies outside the chosen range. */
static bool begin_column(struct explorer *explorer, int x)
{
    struct canvas *canvas = explorer->canvas;
    canvas->background =
        is_chosen(explorer, x) && canvas->terminal.colour ? BACKGROUND_BAR : BACKGROUND_NONE;
    return !range_length_ns(explorer->choices.window.chosen) || is_chosen(explorer, x);
}

static void draw_column(struct explorer *explorer, struct area chart, int x, double top_load)
{
    struct canvas *canvas = explorer->canvas;
    struct bucket bucket = track_bucket(explorer->timeline->total, x - TIMELINE_BAR_MARGIN);
    int level = (int)MAX(lround(bucket.load / top_load * chart.height * EIGHTHS), bucket.load > 0);
    double coloured =
        bucket.cpu_ns ? level * (double)bucket.highlighted_ns / (double)bucket.cpu_ns : 0;
    bool is_left_out = !begin_column(explorer, x);
    for (int line = 0; line < chart.height; line++) {
        int part = CLAMP(level - line * EIGHTHS, 0, EIGHTHS);
        enum ink ink = is_left_out                              ? INK_FAINT
                       : coloured > line * EIGHTHS + part / 2.0 ? ink_of_colour(bucket.colour)
                                                                : INK_WARM;
        canvas_put(canvas, chart.top + chart.height - 1 - line, x, ink, block_of(canvas, part));
    }
    canvas->background = BACKGROUND_NONE;
}

static void draw_chart(struct explorer *explorer, struct area chart)
{
    const struct timeline *timeline = explorer->timeline;
    /* Round the scale up to a multiple of a quarter of a CPU, so that it does not change at every
     * refresh. */
    double top_load = MAX(ceil(timeline->total->peak_load * 4 - 0.2), 1) / 4;
    canvas_print(explorer->canvas, chart.top, 0, INK_FAINT, "%5.0f%%", 100 * top_load);
    if (chart.height > 1)
        canvas_put(explorer->canvas, chart.top + 1, 3, INK_FAINT, "CPU");
    if (chart.height > 1 && timeline->kind == TRACK_NAME)
        canvas_put(explorer->canvas, chart.top + MIN(chart.height - 1, 2), 1, INK_FAINT, "total");
    for (uint32_t i = 0; i < timeline->bucket_count; i++)
        draw_column(explorer, chart, TIMELINE_BAR_MARGIN + (int)i, top_load);
}

static const char *lane_name(const struct wait_lane *lane, guint lane_count)
{
    return lane->reason != WAIT_REASON_COUNT ? wait_reason_name(lane->reason)
           : lane_count > 1                  ? "rest"
                                             : "waits";
}

static void draw_lane(struct explorer *explorer, const struct wait_lane *lane, int y)
{
    struct canvas *canvas = explorer->canvas;
    const struct span_waits *waits = explorer->span_waits;
    enum ink ink = ink_of_reason(lane->reason);
    canvas_print(canvas, y, 0, ink, "%*s", TIMELINE_BAR_MARGIN - 1,
                 lane_name(lane, waits->lanes->len));
    for (uint32_t i = 0; i < explorer->timeline->bucket_count; i++) {
        int x = TIMELINE_BAR_MARGIN + (int)i;
        double share = wait_lane_peak_share(lane, waits->timeline,
                                            timeline_bucket_range(explorer->timeline, i));
        /* A full block would join the lane above. */
        int level = (int)MAX(lround(share * (EIGHTHS - 1)), share > 0);
        canvas_put(canvas, y, x, begin_column(explorer, x) ? ink : INK_FAINT,
                   block_of(canvas, level));
    }
    canvas->background = BACKGROUND_NONE;
}

static void draw_waits(struct explorer *explorer, int y)
{
    const GArray *lanes = explorer->span_waits->lanes;
    int count = timeline_bar_wait_lines(explorer) - 1;
    for (int i = 0; i < count; i++)
        draw_lane(explorer, &g_array_index(lanes, struct wait_lane, i), y + i);
    stall_line_draw(explorer, y + count);
}

int timeline_bar_wait_lines(const struct explorer *explorer)
{
    return explorer->span_waits ? (int)explorer->span_waits->lanes->len + 1 : 0;
}

const struct stall *timeline_bar_stall_at(const struct explorer *explorer, int y, int x)
{
    const struct span_waits *waits = explorer->span_waits;
    struct area area = explorer->timeline_bar_area;
    int line = y - (area.top + area.height - 2 - timeline_bar_wait_lines(explorer));
    if (!waits || line < 0 || line > (int)waits->lanes->len)
        return NULL;
    if (line == (int)waits->lanes->len)
        return stall_line_at(explorer, x);
    return span_waits_longest(waits, timeline_bar_range_at(explorer, x, x),
                              g_array_index(waits->lanes, struct wait_lane, line).reasons);
}

int timeline_bar_draw_legend(struct explorer *explorer, int y, int x)
{
    struct canvas *canvas = explorer->canvas;
    const GArray *lanes = explorer->span_waits ? explorer->span_waits->lanes : NULL;
    if (!lanes || !lanes->len)
        return x;
    x = canvas_print(canvas, y, x, INK_FAINT,
                     "%s = threads waiting:", block_of(canvas, EIGHTHS - 1));
    for (guint i = 0; i < lanes->len; i++) {
        const struct wait_lane *lane = &g_array_index(lanes, struct wait_lane, i);
        x = canvas_put(canvas, y, x, INK_FAINT, i ? ", " : " ");
        x = canvas_print(canvas, y, x, ink_of_reason(lane->reason), "%s %.*f",
                         lane_name(lane, lanes->len), lane->top_threads < 0.95, lane->top_threads);
    }
    return x + 3;
}

static void put_chart_row(struct canvas *canvas, struct terminal *plain,
                          const struct chart_row *row, int y)
{
    g_autofree char *text = NULL;
    size_t size;
    plain->file = open_memstream(&text, &size);
    if (!plain->file)
        return;
    chart_row_print(row, "");
    fclose(plain->file);
    canvas_put(canvas, y, TIMELINE_BAR_MARGIN, INK_FAINT, g_strchomp(text));
}

static void draw_axis(struct explorer *explorer, int y)
{
    struct canvas *canvas = explorer->canvas;
    struct terminal plain = {.unicode = canvas->terminal.unicode};
    struct time_axis axis = timeline_bar_axis(explorer);
    scoped(chart_row) rule = chart_row_new(&plain, canvas->width - TIMELINE_BAR_MARGIN);
    scoped(chart_row) labels = chart_row_new(&plain, canvas->width - TIMELINE_BAR_MARGIN);
    time_axis_draw(&axis, explorer->timeline->bucket_ns, plain.unicode, rule, labels);
    put_chart_row(canvas, &plain, rule, y);
    put_chart_row(canvas, &plain, labels, y + 1);
    for (int x = TIMELINE_BAR_MARGIN; x < canvas->width; x++)
        if (is_chosen(explorer, x))
            canvas_put(canvas, y, x, INK_ACCENT, canvas_glyph(canvas, "━", "="));
}

static void draw_events(struct explorer *explorer, const GArray *events, int y, const char *glyph)
{
    for (guint i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        int first = column_at(explorer->timeline, event->time_ns);
        int last = column_at(explorer->timeline, event->time_ns + event->duration_ns);
        canvas_fill(explorer->canvas, y, first, last - first + 1, INK_WARNING, glyph);
    }
}

/* Draws each mark, with its name beside it if there is room before the next mark. */
static void draw_marks(struct explorer *explorer, int y)
{
    struct canvas *canvas = explorer->canvas;
    const GArray *marks = explorer->timeline->marks;
    int next_x = canvas->width;
    for (guint i = marks->len; i > 0; i--) {
        const struct timeline_mark *mark = &g_array_index(marks, struct timeline_mark, i - 1);
        int x = column_at(explorer->timeline, mark->time_ns);
        if (x == next_x)
            continue;
        canvas_put(canvas, y, x, INK_STRONG, canvas_glyph(canvas, "▲", "^"));
        canvas_put_name(canvas, y, x + 1, MIN(next_x - x - 2, 16), INK_PLAIN, mark->name);
        next_x = x;
    }
}

void timeline_bar_draw(struct explorer *explorer, struct area area)
{
    explorer->timeline_bar_area = area;
    if (!range_length_ns(explorer->timeline->range))
        return;
    int rule_y = area.top + area.height - 2;
    int lanes_y = rule_y - timeline_bar_wait_lines(explorer);
    draw_chart(explorer, (struct area){area.top, lanes_y - area.top});
    if (explorer->span_waits)
        draw_waits(explorer, lanes_y);
    draw_axis(explorer, rule_y);
    draw_events(explorer, explorer->timeline->gaps, rule_y,
                canvas_glyph(explorer->canvas, "░", "?"));
    draw_events(explorer, explorer->timeline->losses, rule_y, "!");
    draw_marks(explorer, rule_y);
}
