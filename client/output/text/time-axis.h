/* Moments as a reader of charts wants them, and as --since takes them back. */
#pragma once

#include "client/filter/time-spec.h"
#include "client/output/text/chart-row.h"
#include "client/present/format.h"

struct time_axis {
    struct range range;
    bool is_relative; /* as in a file: moments count from `zero_ns`, and not by the clock */
    int64_t zero_ns;
};

/* "+1.250s" or "14:03:20.250", with the date if it is not that of the range's end. */
struct short_text time_axis_label(const struct time_axis *axis, int64_t time_ns);

/* "--since … --until …", which a shell takes as it is. It covers at least `range`. */
struct short_text time_axis_flags(const struct time_axis *axis, struct range range);

/* The same, without dates where the time of day is enough at `now_ns` and for hours after it. */
struct short_text time_axis_brief_flags(const struct time_axis *axis, struct range range,
                                        int64_t now_ns);

/* Draws a rule with ticks at round times, and their labels. A cell is `cell_ns` long. */
void time_axis_draw(const struct time_axis *axis, int64_t cell_ns, bool unicode,
                    struct chart_row *rule, struct chart_row *labels);
