/* Formats times for the axes and labels of charts, in forms that --since accepts. */
#pragma once

#include "client/filter/time-spec.h"
#include "client/output/text/chart-row.h"
#include "client/present/format.h"

struct time_axis {
    struct range range;
    bool is_relative; /* show offsets from `zero_ns` instead of clock times, as for a file */
    int64_t zero_ns;
};

/* Returns "+1.250s" or "14:03:20.250". It adds the date if that differs from the date of the
 * range's end, or if the range has several days. */
struct short_text time_axis_label(const struct time_axis *axis, int64_t time_ns);

/* Like time_axis_label(), but adds the date unless `time_ns` is on the day of `known_ns`. */
struct short_text time_axis_dated_label(const struct time_axis *axis, int64_t time_ns,
                                        int64_t known_ns);

/* Returns "--since … --until …", which needs no shell quoting. The flags cover at least `range`. */
struct short_text time_axis_flags(const struct time_axis *axis, struct range range);

/* Like time_axis_flags(), but omits the dates if the range is recent. The times of day alone then
 * select the same range at `now_ns`, and for hours afterwards. */
struct short_text time_axis_brief_flags(const struct time_axis *axis, struct range range,
                                        int64_t now_ns);

/* Draws the axis line, with ticks at round times, into `rule`, and the ticks' labels into `labels`.
 * Each cell covers `cell_ns`. */
void time_axis_draw(const struct time_axis *axis, int64_t cell_ns, bool unicode,
                    struct chart_row *rule, struct chart_row *labels);
