/* profctl callers: who is responsible for a function's time, and what does it call? */
#include <stdlib.h>

#include "client/analysis/function-lookup.h"
#include "client/cli/command.h"
#include "client/cli/input.h"
#include "client/cli/show.h"
#include "client/output/json/callers-json.h"
#include "client/output/text/callers-text.h"

int command_callers(int argc, char **argv)
{
    const struct usage usage = {
        .arguments = "FUNCTION",
        .summary = "Splits a function's time among its callers and its callees, by call site.\n"
                   "FUNCTION is a name or its end, a glob, 'NAME(PARAMETERS)', 'NAME (FILE)' or\n"
                   "MODULE:NAME.",
        .examples = "  profctl callers malloc -i profile.profd\n"
                    "  profctl callers libc.so.6:write --since 5m --process nginx",
        .groups = OPTIONS_VIEW | OPTIONS_MIN,
        .argument_count = 1,
    };

    g_autoptr(GError) error = NULL;
    scoped(options) options = options_parse(&usage, argc, argv, &error);
    scoped(input) input = options ? input_open(options, &error) : NULL;
    if (!input)
        return command_fail(error);

    const struct view *view = input->view;
    struct terminal terminal = terminal_of(stdout);
    uint32_t function =
        view->summary.samples ? function_lookup(view, options->arguments[0], &error) : 0;
    if (error && error->domain != FUNCTION_LEFT_OUT)
        return input_finish(input, command_fail(error));
    if (!function) {
        if (options->json) {
            callers_json_print_none(stdout, view, input->origin, options->arguments[0]);
            show_why_empty(view);
        } else {
            show_header(&terminal, view, input->origin);
        }
        if (error)
            command_note("%s", error->message);
        return input_finish(input, EXIT_SUCCESS);
    }

    show_folding_warning(view, function);
    scoped(callers) callers = callers_new(view, function);
    if (options->json)
        callers_json_print(stdout, view, input->origin, callers, options->limits.min_percent);
    else if (show_header(&terminal, view, input->origin))
        callers_text_print(&terminal, view, callers, options->limits.min_percent);
    return input_finish(input, EXIT_SUCCESS);
}
