#include "client/present/diff-description.h"

#include "client/analysis/diff-waits.h"

#define NAMED_WAITS_MAX 3

const char *diff_description_unit(const struct diff *diff)
{
    return diff->normalization.per == PER_SECOND ? "ms/s" : "ms";
}

struct short_text diff_description_signed(int64_t time_ns)
{
    struct short_text result;
    const char *sign = time_ns > 0 ? "+" : "-";
    g_snprintf(result.text, sizeof result.text, "%s%.90s", time_ns ? sign : "",
               format_milliseconds(ABS(time_ns)).text);
    return result;
}

static void clear_line(void *line)
{
    g_free(((struct diff_line *)line)->text);
}

G_GNUC_PRINTF(3, 4)
static void add_line(GArray *lines, struct diff_line line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    line.text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_array_append_val(lines, line);
}

static int direction_of(const struct change *change)
{
    return change_ns(change) > 0 ? 1 : -1;
}

static char *name_cause(const struct diff *diff, const struct cause *cause)
{
    const char *root = diff_function(diff, diff_node(diff, cause->root)->function)->function.name;
    enum grouping by = diff->views[SIDE_NEW]->filters->by;
    if (by == GROUP_BY_NONE)
        return g_strdup(cause->label ?: "The total");
    if (by == GROUP_BY_PROCESS || by == GROUP_BY_LABEL || by == GROUP_BY_PID)
        return g_strdup(by == GROUP_BY_PROCESS && cause->label ? cause->label : root);
    const char *kind = by == GROUP_BY_TID ? "thread" : grouping_name(by);
    return cause->label ? g_strdup_printf("%s (%s %s)", cause->label, kind, root)
                        : g_strdup_printf("%s %s", kind, root);
}

static void add_cause(GArray *lines, const struct diff *diff, const struct cause *cause)
{
    g_autofree char *name = name_cause(diff, cause);
    bool adds_container =
        cause->container && diff->views[SIDE_NEW]->filters->by != GROUP_BY_CONTAINER;
    g_autofree char *place =
        adds_container ? g_strconcat(" in container ", cause->container, NULL) : g_strdup("");
    g_autofree char *unit = g_strconcat(diff_description_unit(diff),
                                        diff_causes_include_waits(diff) ? " with waiting"
                                        : diff->sets_waits_apart        ? " of CPU"
                                                                        : "",
                                        NULL);
    struct short_text change = diff_description_signed(change_ns(&cause->change));
    struct short_text old = format_milliseconds(cause->change.sides[SIDE_OLD].time_ns);
    struct short_text new = format_milliseconds(cause->change.sides[SIDE_NEW].time_ns);
    struct diff_line line = {.direction = direction_of(&cause->change)};
    const char *lacked = diff->sets_waits_apart ? "CPU time" : "samples";
    if (cause->kind == CAUSE_MOVED)
        add_line(lines, (struct diff_line){0}, "%s is level within noise, at %s %s, but %s:", name,
                 new.text, unit,
                 cause->paths.count > 1 ? "its time moved" : "one call path changed");
    else if (cause->kind == CAUSE_APPEARED)
        add_line(lines, line, "%s appeared%s: %s %s, with no %s before", name, place, change.text,
                 unit, lacked);
    else if (cause->kind == CAUSE_VANISHED)
        add_line(lines, line, "%s vanished%s: %s %s, with no %s after", name, place, change.text,
                 unit, lacked);
    else
        add_line(lines, line, "%s %s%s: %s %s, from %s to %s", name,
                 cause->kind == CAUSE_GREW ? "grew" : "shrank", place, change.text, unit, old.text,
                 new.text);
}

static void add_paths(GArray *lines, const struct diff *diff, const struct changed_paths *found)
{
    const char *unit = diff_description_unit(diff);
    struct diff_line line = {.is_detail = true};
    if (diff_node(diff, found->fork)->parent)
        add_line(lines, (struct diff_line){.is_detail = true, .node = found->fork},
                 "no single call path: spread below ");
    else if (found->fork)
        add_line(lines, line, "no single call path accounts for it");
    if (found->function)
        add_line(lines, line, "%s %s in %s, from many callers",
                 diff_description_signed(change_ns(&found->function_change)).text, unit,
                 function_label(&diff_function(diff, found->function)->function));
    for (unsigned i = 0; i < found->count; i++) {
        const struct changed_path *path = &found->paths[i];
        line.node = path->node;
        line.direction = direction_of(&path->change);
        add_line(lines, line, "%s %s in ", diff_description_signed(change_ns(&path->change)).text,
                 unit);
    }
}

static void add_wait(GArray *lines, const struct diff *diff, const struct diff_wait *wait)
{
    g_autofree char *name = name_cause(diff, &(struct cause){.root = wait->root});
    const char *unit = diff_description_unit(diff);
    struct diff_line line = {.direction = direction_of(&wait->change)};
    add_line(lines, line, "%s waits %s in %s (%s): %s %s, from %s to %s in all", name,
             line.direction > 0 ? "more" : "less",
             function_label(&diff_function(diff, wait->function)->function),
             wait_reason_name(wait->reason), diff_description_signed(change_ns(&wait->change)).text,
             unit, format_duration(wait->waited_ns[SIDE_OLD]).text,
             format_duration(wait->waited_ns[SIDE_NEW]).text);
    line.is_detail = true;
    line.node = wait->node;
    add_line(lines, line, "%s %s in ", diff_description_signed(change_ns(&wait->node_change)).text,
             unit);
}

static void add_waits(GArray *lines, const struct diff *diff)
{
    const struct diff_wait *waits = (const struct diff_wait *)diff->waits->data;
    for (guint i = 0; i < MIN(diff->waits->len, NAMED_WAITS_MAX) && waits[i].is_notable; i++)
        add_wait(lines, diff, &waits[i]);
    if (!lines->len)
        add_line(lines, (struct diff_line){0}, "No wait changed beyond noise.");
    for (int side = 0; side < SIDE_COUNT; side++)
        if (diff->views[side]->summary.losses[PROFD__LOSS_CAUSE__LOSS_CAUSE_WAITS_NOT_KEPT])
            add_line(lines, (struct diff_line){0},
                     "The waits may not be comparable: some of the %s side's were not kept.",
                     side == SIDE_OLD ? "old" : "new");
}

GArray *diff_description_causes(const struct diff *diff, const struct diff_causes *found)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct diff_line));
    g_array_set_clear_func(lines, clear_line);
    if (diff->sets_waits_apart)
        add_waits(lines, diff);
    const char *of_cpu = diff->sets_waits_apart ? " in CPU time" : "";
    if (found->verdict == DIFF_UNCHANGED)
        add_line(lines, (struct diff_line){0},
                 "No process or call path changed%s beyond sampling noise.", of_cpu);
    else if (found->verdict == DIFF_SPREAD)
        add_line(lines, (struct diff_line){0}, "No single process accounts for the change%s.%s",
                 of_cpu, found->count ? " The largest parts:" : "");
    for (unsigned i = 0; i < found->count; i++) {
        add_cause(lines, diff, &found->causes[i]);
        add_paths(lines, diff, &found->causes[i].paths);
    }
    if (found->verdict == DIFF_CANCELLED)
        add_line(lines, (struct diff_line){0}, "Growth and shrinkage cancel out in the total.");
    for (int side = 0; side < SIDE_COUNT; side++)
        if (found->lacks_samples[side])
            add_line(lines, (struct diff_line){0},
                     "The change may not be real: lost or suspended samples of the %s side could "
                     "explain it.",
                     side == SIDE_OLD ? "old" : "new");
    return lines;
}

char *diff_description_whole_line(const struct diff *diff, const struct diff_line *line)
{
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    diff_path_functions(diff, line->node, functions);
    GString *text = g_string_new(line->text);
    for (guint i = 0; i < functions->len; i++) {
        const struct diff_function *step =
            diff_function(diff, g_array_index(functions, uint32_t, i));
        g_string_append_printf(text, "%s%s", i ? ";" : "", function_label(&step->function));
    }
    return g_string_free(text, FALSE);
}

/* Returns how long both sides cover the same part of history. */
static int64_t overlap_ns(const struct view *old, const struct view *new)
{
    if (old->profile->from_file || new->profile->from_file ||
        old->profile->extent != EXTENT_STRETCH)
        return 0;
    return MIN(old->range.until_ns, new->range.until_ns) -
           MAX(old->range.since_ns, new->range.since_ns);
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
    int64_t shared_ns = overlap_ns(diff->views[SIDE_OLD], diff->views[SIDE_NEW]);
    if (shared_ns > 0) {
        g_autofree char *text = g_strdup_printf(
            "the ranges overlap by %s, which counts on both sides and makes a change look smaller",
            format_duration(shared_ns).text);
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
