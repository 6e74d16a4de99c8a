/* profctl regions: how long did each marked region take, and when were the slow ones? */
#include <stdlib.h>

#include "client/cli/command.h"
#include "client/cli/input.h"
#include "client/output/json/regions-json.h"
#include "client/output/text/regions-text.h"
#include "client/output/text/summary-text.h"
#include "common/clock.h"

static void explain_no_regions(const struct filters *filters)
{
    g_autofree char *flags = filters_describe(filters);
    if (filters->regions->len)
        command_note("No regions match %s: without --region, this lists their names.", flags);
    else
        command_note("No regions%s%s in this range: a program makes them with profd_begin() and "
                     "profd_end(), and a region is listed once it has ended.",
                     selection_is_empty(filters->selection) ? "" : " match ",
                     selection_is_empty(filters->selection) ? "" : flags);
}

int command_regions(int argc, char **argv)
{
    const struct usage usage = {
        .summary = "Shows how long the regions between profd_begin() and profd_end() took, in a\n"
                   "saved profile or the last 60 seconds. --slower-than also lists the slow ones.",
        .examples = "  profctl regions -i profile.profd\n"
                    "  profctl regions --since 10m --region frame --slower-than 20ms\n"
                    "  profctl tree --since 10m --region frame --slower-than 20ms",
        .groups = OPTIONS_VIEW,
        .lists_regions = true,
        .lists_no_functions = true,
    };

    g_autoptr(GError) error = NULL;
    scoped(options) options = options_parse(&usage, argc, argv, &error);
    scoped(input) input = options ? input_open_for(options, INPUT_REGIONS, &error) : NULL;
    if (!input)
        return command_fail(error);

    scoped(regions) regions = regions_new(input->view);
    struct terminal terminal = terminal_of(stdout);
    struct time_axis axis = {input->view->range, options->input != NULL, input->profile->since_ns};
    if (options->json) {
        regions_json_print(stdout, input->view, input->origin, regions);
    } else {
        summary_text_print(&terminal, input->view, input->origin);
        if (regions->groups->len)
            regions_text_print(&terminal, input->view, regions, &axis, clock_unix_ns());
    }
    if (!regions->groups->len)
        explain_no_regions(options->filters);
    return input_finish(input, EXIT_SUCCESS);
}
