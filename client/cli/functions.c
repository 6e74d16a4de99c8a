/* profctl functions: what is hottest? */
#include <stdlib.h>

#include "client/cli/command.h"
#include "client/cli/input.h"
#include "client/cli/show.h"
#include "client/output/json/functions-json.h"
#include "client/output/text/functions-text.h"

int command_functions(int argc, char **argv)
{
    const struct usage usage = {
        .summary = "Ranks functions by self time, in a saved profile or the last 60 seconds.",
        .examples = "  profctl functions -i profile.profd\n"
                    "  profctl functions --since 1h --unit nginx --json",
        .groups = OPTIONS_VIEW | OPTIONS_MIN,
    };

    g_autoptr(GError) error = NULL;
    scoped(options) options = options_parse(&usage, argc, argv, &error);
    scoped(input) input = options ? input_open(options, &error) : NULL;
    if (!input)
        return command_fail(error);

    struct terminal terminal = terminal_of(stdout);
    if (options->json) {
        functions_json_print(stdout, input->view, input->origin, options->limits.min_percent);
        show_why_empty(input->view);
    } else if (show_header(&terminal, input->view, input->origin)) {
        functions_text_print(&terminal, input->view, options->limits.min_percent);
    }
    return input_finish(input, EXIT_SUCCESS);
}
