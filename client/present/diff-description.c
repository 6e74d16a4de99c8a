#include "client/present/diff-description.h"

#include "client/present/format.h"

const char *diff_description_unit(const struct diff *diff)
{
    return diff->normalization.per == PER_SECOND ? "ms/s" : "ms";
}

char *diff_description_normalization(const struct diff *diff)
{
    enum extent old = diff->views[SIDE_OLD]->profile->extent;
    enum extent new = diff->views[SIDE_NEW]->profile->extent;
    const char *reason = "as one is a run and the other a stretch of time";
    if (diff->normalization.was_stated)
        reason = "as --per asks";
    else if (old == EXTENT_UNKNOWN || new == EXTENT_UNKNOWN)
        reason = "as it is not known whether both are runs";
    else if (old == new)
        reason = old == EXTENT_RUN ? "as both are runs" : "as both are stretches of time";
    return g_strdup_printf(
        "Compared %s, %s.",
        diff->normalization.per == PER_SECOND ? "per second of data" : "in total", reason);
}

GStrv diff_description_warnings(const struct diff *diff)
{
    g_autoptr(GStrvBuilder) warnings = g_strv_builder_new();
    if (diff->normalization.is_doubtful) {
        g_autofree char *text = g_strdup_printf(
            "the lengths differ, %s against %s, and totals are compared: add `--per second` for "
            "stretches of time, or `--per run` for runs of the same work",
            format_duration(diff->views[SIDE_OLD]->summary.data_ns).text,
            format_duration(diff->views[SIDE_NEW]->summary.data_ns).text);
        g_strv_builder_add(warnings, text);
    }
    const struct pattern *pattern = diff_uneven_pattern(diff);
    if (pattern) {
        g_autofree char *text = g_strdup_printf(
            "--%s '%s' may mean other functions in one profile than in the other, where it fits "
            "more closely: see `profctl functions` for each, and add MODULE: or (FILE)",
            pattern_effect_name(pattern->effect), pattern->text);
        g_strv_builder_add(warnings, text);
    }
    return g_strv_builder_end(warnings);
}
