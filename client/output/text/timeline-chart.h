/* Private to the timeline's text: what the parts of its chart share. A row has a name and a figure
 * in the left margin, and then one column for each bucket. */
#pragma once

#include "client/analysis/timeline.h"
#include "client/output/text/time-axis.h"

#define CHART_NAME_WIDTH 15 /* the kernel's limit on a process name */
#define CHART_LEVELS 8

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

/* A mark or a library load whose name is printed. */
struct note {
    int64_t time_ns;
    enum sign sign;
    const char *name;
    const struct process *process;    /* or NULL */
    const struct timeline_mark *mark; /* or NULL */
    guint repeats; /* the later notes of this name that it stands for in the list */
};

struct chart {
    const struct terminal *terminal;
    const struct view *view;
    const struct timeline *timeline;
    const struct time_axis *axis;
    const char *source_flags;
    int64_t now_ns;
    int width;
    bool draws_idle;
    bool is_gap[TIMELINE_MAX_BUCKETS];

    /* These record what has been drawn, for the legend and the lists below it. */
    bool used[SIGN_COUNT];
    bool has_shared_track;
    bool has_lanes;
    bool has_shades;
    GArray *notes; /* struct note */
};

int chart_name_width(const struct view *view);
int chart_margin_width(const struct view *view);

/* True if a track's `count` is of threads, and not of processes. */
bool chart_counts_threads(const struct chart *chart);

/* `level` is clamped to between 1 and CHART_LEVELS. */
const char *chart_bar_glyph(const struct chart *chart, int level);
/* Gives "45%" or "2.5 CPUs". */
struct short_text chart_format_load(double load);

const char *chart_sign_glyph(const struct chart *chart, enum sign sign);
enum style chart_sign_style(enum sign sign);
void chart_put_sign(struct chart *chart, struct chart_row *row, int column, enum sign sign);
/* Says what the signs that were drawn mean. */
void chart_print_sign_legend(const struct chart *chart);

/* Prints the row, with `name` and `figure` in the left margin. `name` need not be escaped. */
void chart_print_row(const struct chart *chart, const struct chart_row *row, enum style style,
                     const char *name, const char *figure);
