/* profctl diff: what changed? */
#include <stdlib.h>

#include "client/cli/atomic-file.h"
#include "client/cli/command.h"
#include "client/cli/diff-sides.h"
#include "client/cli/show.h"
#include "client/output/html/report.h"
#include "client/output/json/diff-json.h"
#include "client/output/text/diff-text.h"
#include "client/present/diff-description.h"
#include "client/present/view-description.h"
#include "common/error.h"

#define EXIT_GREW 3
#define LIMIT_MAX_PERCENT 1000000

static bool parse_limit(const char *text, double *percent, GError **error)
{
    char *end;
    *percent = g_ascii_strtod(text, &end);
    if (end != text && (!*end || strcmp(end, "%") == 0) && *percent >= 0 &&
        *percent <= LIMIT_MAX_PERCENT)
        return true;
    return error_set(error, ERROR_USAGE,
                     "--fail-above takes a percentage from 0 to %d, such as 5, not '%s'",
                     LIMIT_MAX_PERCENT, text);
}

static bool parse_per(const char *text, enum per *per, GError **error)
{
    for (*per = PER_RUN; *per <= PER_SECOND; (*per)++)
        if (g_ascii_strcasecmp(text, per_name(*per)) == 0)
            return true;
    return error_set(error, ERROR_USAGE, "--per takes run or second, not '%s'", text);
}

static void show_diff(const struct options *options, const struct diff *diff,
                      const struct diff_causes *causes, const char *const origins[SIDE_COUNT],
                      double limit_percent)
{
    struct terminal terminal = terminal_of(stdout);
    if (options->json)
        diff_json_print(stdout, diff, causes, origins, options->limits.min_percent, limit_percent);
    else
        diff_text_print(&terminal, diff, causes, origins, options->limits.min_percent);
    for (int side = 0; side < SIDE_COUNT; side++) {
        if (diff->views[side]->summary.samples)
            continue;
        g_autofree char *reason = view_description_why_empty(diff->views[side]);
        command_note("%s: %s", origins[side], reason);
    }
}

static bool check_report_path(const struct options *options, const char *path, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    if (options->json)
        return error_set(error, ERROR_USAGE,
                         "--json does not go with -o: to save JSON, use `> FILE`");
    if (!g_str_has_suffix(lower, ".html"))
        return error_set(error, ERROR_USAGE,
                         "a diff is saved only as a page: give -o a name that ends in .html");
    return atomic_file_check(path, error);
}

static bool save_report(const char *path, const struct diff *diff, const struct diff_causes *causes,
                        const char *const origins[SIDE_COUNT], GError **error)
{
    scoped(atomic_file) file = atomic_file_open(path, NULL, error);
    if (!file)
        return false;
    diff_report_write(atomic_file_stream(file), diff, causes, origins);
    if (!atomic_file_commit(file, error))
        return false;
    command_note("Saved %s, with stacks, times and names.", path);
    return true;
}

static int apply_gate(const struct diff *diff, double limit_percent)
{
    static const int statuses[] = {
        [GATE_PASSED] = EXIT_SUCCESS,    [GATE_PASSED_WITHIN_NOISE] = EXIT_SUCCESS,
        [GATE_FAILED] = EXIT_GREW,       [GATE_TOO_FEW_SAMPLES] = EXIT_FAILURE,
        [GATE_CUT_SHORT] = EXIT_FAILURE,
    };
    g_autofree char *finding = diff_text_gate(diff, limit_percent);
    command_note("%s", finding);
    return statuses[significance_gate(&diff->sampling, limit_percent)];
}

/* Fails if rates are compared and one profile has no data in the range. That profile would
 * otherwise look like an idle machine. */
static bool check_rates(const struct diff *diff, const char *const origins[SIDE_COUNT],
                        GError **error)
{
    for (int side = 0; diff->normalization.per == PER_SECOND && side < SIDE_COUNT; side++)
        if (!diff->views[side]->summary.data_ns)
            return error_set(error, ERROR_FAILED,
                             "%s has no data in this range, so it cannot be compared per second: "
                             "choose a range in which profd was sampling",
                             origins[side]);
    return true;
}

int command_diff(int argc, char **argv)
{
    g_autofree char *limit = NULL;
    g_autofree char *report = NULL;
    g_autofree char *per_text = NULL;
    gboolean idle = FALSE;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &report,
         "Write a page with a differential flame graph", "FILE.html"},
        {"fail-above", 0, 0, G_OPTION_ARG_FILENAME, &limit,
         "Exit 3 if CPU time grew by more; 1 on too few samples", "PERCENT"},
        {"per", 0, 0, G_OPTION_ARG_FILENAME, &per_text,
         "Compare totals (the default for record) or rates", "run|second"},
        {"idle", 0, 0, G_OPTION_ARG_NONE, &idle, "Like --wall, but also compare waits for work",
         NULL},
        G_OPTION_ENTRY_NULL,
    };
    const struct usage usage = {
        .arguments = "OLD NEW",
        .summary =
            "Says which process and call path changed, and ranks functions by their change.\n"
            "Each side is a saved profile, or a range of history, T..T. An empty end is now,\n"
            "and an empty start is a minute before the end. Filters apply to both sides.",
        .examples = "  profctl diff before.profd after.profd\n"
                    "  profctl diff 1h..mark:deploy mark:deploy..\n"
                    "  profctl diff main.profd branch.profd --focus parse --fail-above 5",
        .groups = OPTIONS_SOCKET | OPTIONS_FILTERS | OPTIONS_JSON | OPTIONS_MIN,
        .entries = entries,
        .argument_count = SIDE_COUNT,
        .compares = true,
    };

    g_autoptr(GError) error = NULL;
    double limit_percent = -1;
    enum per per = PER_UNSTATED;
    scoped(options) options = options_parse(&usage, argc, argv, &error);
    if (!options || (limit && !parse_limit(limit, &limit_percent, &error)) ||
        (per_text && !parse_per(per_text, &per, &error)) ||
        (report && !check_report_path(options, report, &error)))
        return command_fail(error);
    options->filters->wall |= idle;
    scoped(diff_sides) sides = diff_sides_open(options, &error);
    if (!sides)
        return command_fail(error);

    const struct input *old = sides->inputs[SIDE_OLD];
    const struct input *new = sides->inputs[SIDE_NEW];
    if (!show_naming_advice(options, new->view))
        show_naming_advice(options, old->view);
    scoped(diff) diff = (idle ? diff_new_with_idle : diff_new)(old->view, new->view, per);
    const char *const origins[] = {old->origin, new->origin};
    if (!check_rates(diff, origins, &error))
        return command_fail(error);
    struct diff_causes causes = diff_causes_find(diff, sides->labels);
    if (!report)
        show_diff(options, diff, &causes, origins, limit_percent);
    else if (!save_report(report, diff, &causes, origins, &error))
        return command_fail(error);
    g_auto(GStrv) warnings = diff_description_warnings(diff);
    for (char **warning = warnings; *warning; warning++)
        command_warn("%s", *warning);
    int status = limit ? apply_gate(diff, limit_percent) : EXIT_SUCCESS;
    return input_finish(new, input_finish(old, status));
}
