/* profctl timeline: what ran, and when? */
#include <stdlib.h>

#include "client/cli/command.h"
#include "client/cli/input.h"
#include "client/cli/show.h"
#include "client/output/json/timeline-json.h"
#include "client/output/text/summary-text.h"
#include "client/output/text/timeline-text.h"
#include "common/error.h"

#define JSON_BUCKETS 100
#define JSON_STALLS 100

/* History's totals have no threads or stacks, so an option that needs either makes this read
 * samples. */
static struct input *open_input(const struct options *options, bool threads, bool totals,
                                GError **error)
{
    /* --no-idle applies only to the waits, which are read beside the totals. */
    struct filters of_cpu = *options->filters;
    of_cpu.no_idle = false;
    bool totals_suffice = !threads && filters_choose_processes_only(&of_cpu);
    if (totals && options->input)
        return error_set(error, ERROR_USAGE, "only history has totals: drop --totals or -i");
    if (totals && !totals_suffice)
        return error_set(error, ERROR_USAGE,
                         "totals have no threads or stacks: drop --totals, or choose and group by "
                         "processes alone");
    if (totals)
        return input_open_for(options, INPUT_TOTALS, error);
    return input_open_for(options, totals_suffice ? INPUT_OVERVIEW : INPUT_SAMPLES, error);
}

static void show_text(const struct terminal *terminal, const struct options *options,
                      const struct input *input, struct timeline *timeline)
{
    if (input->totals) {
        timeline_text_print_totals_header(terminal, input->view, input->origin);
    } else {
        summary_text_print_for_marks(terminal, input->view, input->origin);
        fputc('\n', terminal->file);
    }
    struct time_axis axis = {timeline->range, options->input != NULL, input->profile->since_ns};
    g_autofree char *flags = options_source_flags(options);
    timeline_text_find_stalls(timeline, input->view);
    if (timeline->tracks->len || timeline->marks->len)
        timeline_text_print(
            terminal, input->view, timeline, &axis,
            (struct timeline_text_options){options->limits.min_percent, flags, clock_unix_ns()});
}

int command_timeline(int argc, char **argv)
{
    gboolean threads = FALSE;
    gboolean totals = FALSE;
    const GOptionEntry entries[] = {
        {"threads", 0, 0, G_OPTION_ARG_NONE, &threads, "A track for each thread", NULL},
        {"totals", 0, 0, G_OPTION_ARG_NONE, &totals,
         "Use history's totals (the default over 10 minutes)", NULL},
        {0},
    };
    const struct usage usage = {
        .summary = "Draws who ran when, and in which functions, in a saved profile or the\n"
                   "last 60 seconds. With --wall, also who was stalled, and why.",
        .examples = "  profctl timeline -i profile.profd --threads\n"
                    "  profctl timeline --since 12h --wall",
        .groups = OPTIONS_VIEW | OPTIONS_MIN,
        .entries = entries,
    };

    g_autoptr(GError) error = NULL;
    scoped(options) options = options_parse(&usage, argc, argv, &error);
    scoped(input) input = options ? open_input(options, threads, totals, &error) : NULL;
    if (!input)
        return command_fail(error);

    struct terminal terminal = terminal_of(stdout);
    enum track_kind kind = threads                                    ? TRACK_THREAD
                           : options->filters->by == GROUP_BY_PROCESS ? TRACK_PROCESS
                                                                      : TRACK_GROUP;
    uint32_t buckets =
        options->json ? JSON_BUCKETS : timeline_text_bucket_count(&terminal, input->view);
    scoped(timeline) timeline = input->totals
                                    ? timeline_new_of_totals(input->view, input->totals, buckets)
                                    : timeline_new(input->view, kind, buckets);
    if (input->totals) {
        input->view->summary.cpu_ns = timeline->total->cpu_ns;
        input->view->summary.stolen_ns = timeline->stolen_ns;
    }
    if (options->json) {
        timeline_find_stalls(timeline, input->view, JSON_STALLS, 0);
        timeline_json_print(stdout, input->view, input->origin, timeline,
                            options->limits.min_percent);
    } else {
        show_text(&terminal, options, input, timeline);
    }
    if (!timeline->tracks->len)
        show_why_empty(input->view);
    return input_finish(input, EXIT_SUCCESS);
}
