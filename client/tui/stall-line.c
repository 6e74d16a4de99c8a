#include "client/tui/stall-line.h"

#include "client/output/text/shorten.h"
#include "client/present/format.h"

#define MARKS_MAX 8
/* A stall gets a mark if it has this share of the span, or if it lasts NOTABLE_NS. */
#define NOTABLE_PARTS 100
#define NOTABLE_NS (500 * NS_PER_MS)
/* A label may take the place of stalls that are this many times shorter than its own. */
#define LABEL_WINS_RATIO 4
#define LABEL_MIN_WIDTH 6
#define LABEL_MAX_WIDTH 32

/* The columns from `first` up to, but without, `end`. */
struct columns {
    int first;
    int end;
};

struct mark {
    const struct stall *stall;
    struct columns bar;
    struct columns label; /* inside the bar or beside it; empty if there is no room */
};

struct layout {
    struct mark marks[MARKS_MAX];
    int count;
    int labelled; /* the marks before this index have had their turn for a label */
};

static bool overlap(struct columns one, struct columns other)
{
    return one.first < other.end && other.first < one.end;
}

static const struct mark *mark_in(const struct layout *layout, struct columns columns)
{
    for (int i = 0; i < layout->count; i++)
        if (overlap(layout->marks[i].bar, columns) || overlap(layout->marks[i].label, columns))
            return &layout->marks[i];
    return NULL;
}

static char *label_of(const struct explorer *explorer, const struct stall *stall)
{
    g_autofree char *name =
        function_shown_name(view_function(explorer->span_waits->view, stall->function));
    g_autofree char *brief = shorten_function(&explorer->canvas->terminal, name, LABEL_MAX_WIDTH);
    return g_strdup_printf("%s%s %s", stall->began_earlier || stall->is_ongoing ? ">" : "",
                           format_duration(stall->length_ns).text, brief);
}

/* Returns how many columns are free beside the bar, in `direction`, up to `limit`. A gap remains
 * before the next mark. */
static int count_free(const struct explorer *explorer, const struct layout *layout,
                      struct columns bar, int direction, int limit)
{
    int x = direction < 0 ? bar.first - 1 : bar.end;
    int count = 0;
    for (; count < limit && x >= TIMELINE_BAR_MARGIN && x < explorer->canvas->width;
         x += direction) {
        int first = MIN(x, x + direction);
        if (mark_in(layout, (struct columns){first, first + 2}))
            break;
        count++;
    }
    return count;
}

static void place_labels(const struct explorer *explorer, struct layout *layout)
{
    for (; layout->labelled < layout->count; layout->labelled++) {
        struct mark *mark = &layout->marks[layout->labelled];
        struct columns bar = mark->bar;
        g_autofree char *text = label_of(explorer, mark->stall);
        int width = terminal_width(text);
        int inside = MIN(bar.end - bar.first - 2, width);
        int right = count_free(explorer, layout, bar, 1, width);
        int left = count_free(explorer, layout, bar, -1, width);
        int best = MAX(inside, MAX(right, left));
        int first = best == inside ? bar.first + 1 : best == right ? bar.end : bar.first - left;
        if (best >= LABEL_MIN_WIDTH)
            mark->label = (struct columns){first, first + best};
    }
}

static void add_mark(const struct explorer *explorer, struct layout *layout,
                     const struct stall *stall)
{
    const struct timeline *timeline = explorer->timeline;
    struct columns bar = {
        TIMELINE_BAR_MARGIN + (int)timeline_bucket_at(timeline, stall->start_ns),
        TIMELINE_BAR_MARGIN + (int)timeline_bucket_at(timeline, stall_range(stall).until_ns - 1) +
            1,
    };
    if (layout->labelled < layout->count &&
        stall->length_ns < layout->marks[layout->labelled].stall->length_ns / LABEL_WINS_RATIO)
        place_labels(explorer, layout);
    if (layout->count < MARKS_MAX && !mark_in(layout, bar))
        layout->marks[layout->count++] = (struct mark){.stall = stall, .bar = bar};
}

/* Where stalls overlap, the chosen one wins, and then the longer. But one that lasts for the whole
 * span has no moment to show, and would hide all the rest, so it comes last. */
static struct layout lay_out(const struct explorer *explorer)
{
    const struct span_waits *waits = explorer->span_waits;
    const struct stall *stalls = (const struct stall *)waits->stalls->data;
    int64_t min_ns = MIN(range_length_ns(explorer->timeline->range) / NOTABLE_PARTS, NOTABLE_NS);
    struct layout layout = {0};
    int chosen = span_waits_find(waits, explorer->stall.tid, explorer->stall.range);
    if (chosen >= 0)
        add_mark(explorer, &layout, &stalls[chosen]);
    for (int is_endless = 0; is_endless < 2; is_endless++)
        for (guint i = 0; i < waits->stalls->len && stalls[i].length_ns >= min_ns; i++)
            if ((stalls[i].began_earlier && stalls[i].is_ongoing) == is_endless)
                add_mark(explorer, &layout, &stalls[i]);
    place_labels(explorer, &layout);
    return layout;
}

void stall_line_draw(struct explorer *explorer, int y)
{
    struct canvas *canvas = explorer->canvas;
    struct layout layout = lay_out(explorer);
    canvas_put(canvas, y, 0, INK_FAINT, "stalls");
    if (!layout.count)
        canvas_put(canvas, y, TIMELINE_BAR_MARGIN, INK_FAINT,
                   explorer->data.is_loading           ? "are being read"
                   : explorer->span_waits->stalls->len ? "are all brief"
                                                       : "none recorded");
    for (const struct mark *mark = layout.marks; mark < layout.marks + layout.count; mark++) {
        canvas_fill(canvas, y, mark->bar.first, mark->bar.end - mark->bar.first,
                    ink_of_reason(mark->stall->reason), canvas_glyph(canvas, "■", "="));
        g_autofree char *text = label_of(explorer, mark->stall);
        if (mark->label.end)
            canvas_put_start(canvas, y, mark->label.first, mark->label.end - mark->label.first,
                             INK_STRONG, text);
    }
}

const struct stall *stall_line_at(const struct explorer *explorer, int x)
{
    struct layout layout = lay_out(explorer);
    const struct mark *mark = mark_in(&layout, (struct columns){x, x + 1});
    return mark ? mark->stall : NULL;
}
