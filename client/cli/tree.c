/* profctl tree: where did the time go? */
#include <stdlib.h>

#include "client/cli/command.h"
#include "client/cli/input.h"
#include "client/cli/show.h"

int command_tree(int argc, char **argv)
{
    gboolean inverted = FALSE;
    const GOptionEntry entries[] = {
        {"inverted", 0, 0, G_OPTION_ARG_NONE, &inverted,
         "Start from what was running, and go up to its callers", NULL},
        G_OPTION_ENTRY_NULL,
    };
    const struct usage usage = {
        .summary = "Shows the call tree of a saved profile, or of the last 60 seconds of history.",
        .examples = "  profctl tree -i profile.profd --min 2\n"
                    "  profctl tree --by unit --depth 1\n"
                    "  profctl tree --since 5m --process postgres --inverted",
        .groups = OPTIONS_VIEW | OPTIONS_TREE,
        .entries = entries,
    };

    g_autoptr(GError) error = NULL;
    scoped(options) options = options_parse(&usage, argc, argv, &error);
    scoped(input) input = options ? input_open(options, &error) : NULL;
    if (!input)
        return command_fail(error);
    show_tree(options, input->view, input->origin, inverted);
    return input_finish(input, EXIT_SUCCESS);
}
