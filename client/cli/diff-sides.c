#include "client/cli/diff-sides.h"

#include <sys/stat.h>

#include "client/cli/event-lookup.h"
#include "client/filter/range-spec.h"
#include "client/model/time-range.h"
#include "client/model/view-samples.h"
#include "client/present/format.h"
#include "common/clock.h"
#include "common/error.h"

/* What all ranges are resolved against, so that a time means the same wherever it is typed. */
struct moment {
    int64_t now_ns;
    const struct profile *events; /* NULL if no time names an event */
};

static bool looks_like_a_path(const char *text)
{
    return !strstr(text, "..") || g_str_has_prefix(text, "../") || strstr(text, "/../") ||
           strchr("/~", *text) || g_str_has_prefix(text, "./") || g_str_has_suffix(text, ".profd");
}

/* Leaves *spec NULL for a file, even for one that is missing. */
static bool parse_side(const char *text, int64_t now_ns, struct range_spec **spec, GError **error)
{
    if (strcmp(text, "-") == 0 || lstat(text, &(struct stat){0}) == 0)
        return true;
    g_autoptr(GError) cause = NULL;
    *spec = range_spec_parse(text, now_ns, &cause);
    if (*spec)
        return true;
    if (!looks_like_a_path(text))
        return error_set(error, ERROR_USAGE, "'%.200s' is neither a file nor a range: %s", text,
                         cause->message);
    scoped(time_spec) time = time_spec_parse(text, now_ns, NULL);
    return !time || error_set(error, ERROR_FAILED,
                              "cannot read %s: there is no such file; for history, give ranges, "
                              "as in `profctl diff ..%s %s..`",
                              text, text, text);
}

static struct filters with_ends(const struct filters *filters, struct range_spec ends)
{
    struct filters copy = *filters;
    copy.since = ends.since;
    copy.until = ends.until;
    return copy;
}

static bool counts_from_start(const struct time_spec *spec)
{
    return spec && spec->kind == TIME_SPEC_AFTER_START;
}

/* Returns the filters with those ends of the side that do not count from its start. */
static struct filters with_absolute_ends(const struct filters *filters, struct range_spec spec)
{
    struct range_spec ends = {
        spec.since ?: (counts_from_start(filters->since) ? NULL : filters->since),
        counts_from_start(spec.until) ? NULL : spec.until,
    };
    return with_ends(filters, ends);
}

static bool fetch_events(const struct options *options, struct range_spec *const specs[SIDE_COUNT],
                         int64_t now_ns, struct profile **events, GError **error)
{
    struct filters ranges[SIDE_COUNT + 1];
    size_t count = 0;
    for (int side = 0; side < SIDE_COUNT; side++)
        if (specs[side])
            ranges[count++] = with_absolute_ends(options->filters, *specs[side]);
    if (count)
        ranges[count++] = *options->filters;
    return event_lookup(options->socket, ranges, count, now_ns, events, error);
}

/* Finds the range that the text names, before --since and --until narrow it. */
static bool resolve_ends(const struct filters *filters, struct range_spec spec,
                         struct moment moment, struct range *range, GError **error)
{
    if (counts_from_start(spec.since))
        return error_set(error, ERROR_USAGE,
                         "only a range's end can count from its start: drop the + to count back "
                         "from now");
    struct filters chosen = with_absolute_ends(filters, spec);
    if (!chosen.since && counts_from_start(spec.until))
        return error_set(error, ERROR_USAGE, "%s counts from the range's start, which is empty",
                         spec.until->text);
    if (!time_range_find_ends(&chosen, (struct range){0, moment.now_ns}, moment.events, range,
                              error))
        return false;
    if (!chosen.since || (!spec.since && range->since_ns >= range->until_ns))
        range->since_ns = MAX(MIN(range->until_ns, moment.now_ns) - INPUT_LOOK_BACK_NS, 0);
    return !counts_from_start(spec.until) ||
           time_spec_resolve(spec.until, *range, &range->until_ns, error);
}

static bool check_order(struct range range, int64_t now_ns, GError **error)
{
    if (range.since_ns > now_ns)
        return error_set(error, ERROR_USAGE, "the range starts in the future, at %s",
                         format_time(range.since_ns).text);
    if (range.since_ns > range.until_ns)
        return error_set(error, ERROR_USAGE,
                         "the range starts at %s, which is %s after its end: put the earlier time "
                         "first",
                         format_time(range.since_ns).text,
                         format_duration(range.since_ns - range.until_ns).text);
    return range.since_ns < MIN(range.until_ns, now_ns) ||
           error_set(error, ERROR_USAGE, "the range is empty: it starts and ends at %s",
                     format_time(range.since_ns).text);
}

static bool resolve_range(const struct filters *filters, const struct range_spec *spec,
                          struct moment moment, struct range *range, GError **error)
{
    if (!resolve_ends(filters, *spec, moment, range, error) ||
        !check_order(*range, moment.now_ns, error))
        return false;
    struct range whole = {range->since_ns, MIN(range->until_ns, moment.now_ns)};
    if (!time_range_resolve(filters, (struct range){whole.since_ns, moment.now_ns}, moment.events,
                            range, error))
        return false;
    *range =
        (struct range){MAX(range->since_ns, whole.since_ns), MIN(range->until_ns, whole.until_ns)};
    return range->since_ns < range->until_ns ||
           error_set(
               error, ERROR_USAGE,
               "--since and --until leave nothing of this range, %s: they apply to both sides",
               format_range(whole.since_ns, whole.until_ns).text);
}

/* Sets the range of each side that is not a file. The ranges of files stay empty. */
static bool find_ranges(const struct options *options, int64_t now_ns,
                        struct range ranges[SIDE_COUNT], GError **error)
{
    scoped(range_spec) old = NULL;
    scoped(range_spec) new = NULL;
    if (!parse_side(options->arguments[SIDE_OLD], now_ns, &old, error) ||
        !parse_side(options->arguments[SIDE_NEW], now_ns, &new, error))
        return false;
    struct range_spec *const specs[] = {old, new};
    scoped(profile) events = NULL;
    if (!fetch_events(options, specs, now_ns, &events, error))
        return false;
    for (int side = 0; side < SIDE_COUNT; side++) {
        if (specs[side] && !resolve_range(options->filters, specs[side],
                                          (struct moment){now_ns, events}, &ranges[side], error)) {
            g_prefix_error(error, "%s: ", options->arguments[side]);
            return false;
        }
    }
    return true;
}

static struct input *open_file(const struct options *options, char *path, GError **error)
{
    struct input *input = input_open_file(options, path, error);
    /* A filter's error message does not name the file, so add the name. */
    if (!input && !strstr((*error)->message, strcmp(path, "-") == 0 ? "standard input" : path))
        g_prefix_error(error, "%s: ", path);
    return input;
}

struct diff_sides *diff_sides_open(const struct options *options, GError **error)
{
    char **texts = options->arguments;
    if (strcmp(texts[SIDE_OLD], "-") == 0 && strcmp(texts[SIDE_NEW], "-") == 0)
        return error_set(error, ERROR_USAGE, "only one profile can be standard input: name a file");
    int64_t now_ns = clock_unix_ns();
    struct range ranges[SIDE_COUNT] = {0};
    if (!find_ranges(options, now_ns, ranges, error))
        return NULL;

    scoped(diff_sides) sides = g_new0(struct diff_sides, 1);
    bool are_both_ranges = ranges[SIDE_OLD].until_ns && ranges[SIDE_NEW].until_ns;
    if (are_both_ranges)
        input_fetch_ranges(options, ranges, SIDE_COUNT, now_ns, sides->inputs);
    for (int side = 0; side < SIDE_COUNT; side++) {
        bool is_range = ranges[side].until_ns;
        if (!is_range)
            sides->inputs[side] = open_file(options, texts[side], error);
        else if (!are_both_ranges)
            input_fetch_ranges(options, &ranges[side], 1, now_ns, &sides->inputs[side]);
        struct input *input = sides->inputs[side];
        if (!input ||
            (is_range && !input_view_range(input, options, texts[side], ranges[side], error)))
            return NULL;
        sides->labels[side] = view_labels_new(input->view, LABELS_WITH_STACKS);
        view_drop_samples(input->view);
        profile_drop_samples(input->profile);
    }
    return g_steal_pointer(&sides);
}

void diff_sides_free(struct diff_sides *sides)
{
    if (!sides)
        return;
    for (int side = 0; side < SIDE_COUNT; side++) {
        view_labels_free(sides->labels[side]);
        input_free(sides->inputs[side]);
    }
    g_free(sides);
}
