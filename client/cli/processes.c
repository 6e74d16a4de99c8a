/* profctl processes: who started whom, and when did its libraries arrive? */
#include <stdlib.h>

#include "client/cli/command.h"
#include "client/cli/input.h"
#include "client/cli/show.h"
#include "client/output/json/processes-json.h"
#include "client/output/text/processes-text.h"
#include "client/output/text/summary-text.h"

int command_processes(int argc, char **argv)
{
    gboolean libraries = FALSE;
    const GOptionEntry entries[] = {
        {"libraries", 0, 0, G_OPTION_ARG_NONE, &libraries, "List every library of every process",
         NULL},
        {0},
    };
    const struct usage usage = {
        .summary = "Shows the process tree, with execs and libraries, of a saved profile or the\n"
                   "last 60 seconds.",
        .examples = "  profctl processes -i profile.profd\n"
                    "  profctl processes --since 5m --process cc1",
        .groups = OPTIONS_VIEW,
        .entries = entries,
        .lists_no_functions = true,
    };

    g_autoptr(GError) error = NULL;
    scoped(options) options = options_parse(&usage, argc, argv, &error);
    scoped(input) input = options ? input_open_for(options, INPUT_PROCESSES, &error) : NULL;
    if (!input)
        return command_fail(error);

    scoped(process_tree) process_tree = process_tree_new(input->view);
    struct terminal terminal = terminal_of(stdout);
    struct time_axis axis = {input->view->range, options->input != NULL, input->profile->since_ns};
    if (options->json) {
        processes_json_print(stdout, input->view, input->origin, process_tree);
    } else {
        summary_text_print(&terminal, input->view, input->origin);
        fputc('\n', terminal.file);
        if (process_tree->listed->len)
            processes_text_print(&terminal, process_tree, &axis, libraries);
    }
    show_why_empty(input->view);
    return input_finish(input, EXIT_SUCCESS);
}
