/* profctl functions: what is hottest? */
#include <stdlib.h>

#include "client/cli/command.h"
#include "client/cli/input.h"
#include "client/cli/show.h"
#include "client/output/json/functions-json.h"
#include "client/output/text/functions-text.h"

static gboolean take_ranking(const char *flag, const char *value, void *options, GError **error)
{
    return filters_set(((struct options *)options)->filters, flag + strlen("--"), value, 0, error);
}

int command_functions(int argc, char **argv)
{
    const GOptionEntry entries[] = {
        {"by", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, take_ranking,
         "A row for each module|file, in place of each function", "WHAT"},
        {"sort", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, take_ranking,
         "Rank by self|total time", "TIME"},
        G_OPTION_ENTRY_NULL,
    };
    const struct usage usage = {
        .summary = "Ranks functions, in a saved profile or the last 60 seconds.",
        .examples = "  profctl functions -i profile.profd\n"
                    "  profctl functions --by module --sort total\n"
                    "  profctl functions --since 1h --unit nginx --json",
        .groups = OPTIONS_VIEW | OPTIONS_MIN,
        .entries = entries,
        .ranks_functions = true,
    };

    g_autoptr(GError) error = NULL;
    scoped(options) options = options_parse(&usage, argc, argv, &error);
    scoped(input) input = options ? input_open(options, &error) : NULL;
    if (!input)
        return command_fail(error);

    if (options->filters->by != GROUP_BY_PROCESS && options->filters->by != GROUP_BY_NONE)
        command_note("each row sums all processes: for each %s's functions, use `profctl tree "
                     "--inverted --depth 2 --by %s`",
                     grouping_name(options->filters->by), grouping_name(options->filters->by));
    struct terminal terminal = terminal_of(stdout);
    if (options->json) {
        functions_json_print(stdout, input->view, input->origin, options->limits.min_percent);
        show_why_empty(input->view);
    } else if (show_header(&terminal, input->view, input->origin)) {
        functions_text_print(&terminal, input->view, options->limits.min_percent);
        show_idle_hint(input->view);
    }
    return input_finish(input, EXIT_SUCCESS);
}
