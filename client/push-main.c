/* The main() of profd-push, the program that `profctl push` executes. */
#include <locale.h>
#include <signal.h>
#include <stdlib.h>

#include "client/cli/command.h"
#include "client/cli/push.h"
#include "client/names/fetcher.h"
#include "client/push/pusher.h"

int main(int argc, char **argv)
{
    fetcher_run_if_called(argv[0]);
    setlocale(LC_CTYPE, "");
    g_set_prgname("profctl push");
    /* Ignore SIGPIPE, so that writing to a closed standard error cannot kill the program after an
     * upload and before the cursor is saved. */
    signal(SIGPIPE, SIG_IGN);

    g_autoptr(GError) error = NULL;
    scoped(push_options) options = push_options_parse(argc, argv, &error);
    if (!options || !pusher_run(&options->settings, &error))
        return command_fail(error);
    return EXIT_SUCCESS;
}
