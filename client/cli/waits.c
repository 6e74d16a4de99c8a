/* profctl waits: where did threads wait, why, and for how long? */
#include <stdlib.h>

#include "client/cli/command.h"
#include "client/cli/input.h"
#include "client/cli/show.h"
#include "client/output/json/waits-json.h"
#include "client/output/text/summary-text.h"
#include "client/output/text/waits-text.h"
#include "common/clock.h"

int command_waits(int argc, char **argv)
{
    gboolean shows_idle = FALSE;
    const GOptionEntry entries[] = {
        {"idle", 0, 0, G_OPTION_ARG_NONE, &shows_idle,
         "Also list the places where threads only wait for work", NULL},
        G_OPTION_ENTRY_NULL,
    };
    const struct usage usage = {
        .summary = "Ranks the places where threads waited, in the last 60 seconds or in a profile\n"
                   "that was taken with --wall.",
        .examples = "  profctl waits --since 03:10 --until 03:15\n"
                    "  profctl waits --unit redis --reason disk,lock\n"
                    "  profctl waits -i profile.profd --idle",
        .groups = OPTIONS_VIEW | OPTIONS_MIN,
        .entries = entries,
        .common_flags = "input json min since until reason pid process unit container by focus",
        .implies_wall = true,
    };

    g_autoptr(GError) error = NULL;
    scoped(options) options = options_parse(&usage, argc, argv, &error);
    scoped(input) input = options ? input_open(options, &error) : NULL;
    if (!input)
        return command_fail(error);

    const struct view *view = input->view;
    scoped(wait_places) places = wait_places_new(view);
    struct terminal terminal = terminal_of(stdout);
    g_autofree char *source_flags = options_source_flags(options);
    struct waits_layout layout = {
        .axis = {view->range, options->input != NULL, input->profile->since_ns},
        .now_ns = clock_unix_ns(),
        .min_percent = options->limits.min_percent,
        .shows_idle = shows_idle,
        .source_flags = source_flags,
    };
    if (options->json) {
        waits_json_print(stdout, view, input->origin, places, layout.min_percent);
    } else {
        summary_text_print(&terminal, view, input->origin);
        waits_text_print(&terminal, view, places, &layout);
    }
    show_why_empty(view);
    if (view->summary.samples && !places->places->len && view->profile->wall)
        command_note("No waits here: the chosen threads had a CPU whenever they were sampled.");
    return input_finish(input, EXIT_SUCCESS);
}
