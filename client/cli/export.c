/* profctl dump and profctl export: print the call tree or write a file, from history or from a
 * saved profile. */
#include "client/cli/command.h"
#include "client/cli/input.h"
#include "client/cli/output.h"
#include "common/error.h"

static int convert(const struct usage *usage, int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    scoped(options) options = options_parse(usage, argc, argv, &error);
    if (!options)
        return command_fail(error);
    if ((usage->groups & OPTIONS_INPUT) && !options->input) {
        bool has_saved = g_file_test(DEFAULT_PROFILE, G_FILE_TEST_IS_REGULAR);
        error_set(&error, ERROR_USAGE,
                  "export reads a saved profile: add `-i %s`, or use `profctl dump` for history",
                  has_saved ? DEFAULT_PROFILE : "FILE");
        return command_fail(error);
    }
    scoped(output) output = output_new(options, OUTPUT_ONLY, &error);
    scoped(input) input = output ? input_open_for(options, output_need(output), &error) : NULL;
    if (!input)
        return command_fail(error);
    return input_finish(input, output_present_view(output, input->view, input->origin));
}

int command_dump(int argc, char **argv)
{
    const struct usage usage = {
        .summary = "Shows or saves history: by default, the last 60 seconds.",
        .examples = "  profctl dump --since 10s\n"
                    "  profctl dump --since 03:10 --until 03:15 --process nginx -o spike.profd",
        .groups = OPTIONS_SOCKET | OPTIONS_OUTPUT,
    };
    return convert(&usage, argc, argv);
}

int command_export(int argc, char **argv)
{
    const struct usage usage = {
        .summary = "Shows a saved profile, or writes it in another format.",
        .examples = "  profctl export -i profile.profd -o profile.folded\n"
                    "  profctl export -i profile.profd --since +2s --until +3s -o part.profd",
        .groups = OPTIONS_SOCKET | OPTIONS_INPUT | OPTIONS_OUTPUT,
    };
    return convert(&usage, argc, argv);
}
