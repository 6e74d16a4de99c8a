/* profctl mark, suspend and resume: one request each, which the daemon carries out at once. */
#include <stdlib.h>
#include <string.h>

#include "client/cli/command.h"
#include "client/cli/options.h"
#include "client/connection/connection.h"
#include "client/present/format.h"
#include "common/error.h"
#include "common/mark-ring.h"

static bool ask(const struct options *options, Profd__Request *request, Profd__Done *done,
                GError **error)
{
    scoped(connection) connection = connection_ask(options->socket, request, error);
    if (!connection)
        return false;
    for (const Profd__Record *record; (record = connection_await(connection, -1, error));) {
        if (record->kind_case == PROFD__RECORD__KIND_DONE) {
            *done = *record->done;
            return true;
        }
    }
    return false;
}

int command_mark(int argc, char **argv)
{
    const struct usage usage = {
        .arguments = "NAME",
        .summary = "Names this moment in history and in running recordings. Everyone sees root's\n"
                   "marks; yours are seen by you, root and group profd.",
        .examples = "  profctl mark deploy\n"
                    "  profctl tree --since mark:deploy",
        .groups = OPTIONS_SOCKET,
        .argument_count = 1,
    };
    g_autoptr(GError) error = NULL;
    scoped(options) options = options_parse(&usage, argc, argv, &error);
    if (!options)
        return command_fail(error);

    char *name = options->arguments[0];
    Profd__MarkRequest mark = PROFD__MARK_REQUEST__INIT;
    mark.name = (ProtobufCBinaryData){strlen(name), (uint8_t *)name};
    if (!mark.name.len || mark.name.len > MARK_NAME_MAX_BYTES) {
        error_set(&error, ERROR_USAGE, "a mark's name has 1 to %d bytes, not %zu: choose another",
                  MARK_NAME_MAX_BYTES, mark.name.len);
        return command_fail(error);
    }
    Profd__Request request = PROFD__REQUEST__INIT;
    request.kind_case = PROFD__REQUEST__KIND_MARK;
    request.mark = &mark;
    Profd__Done done;
    return ask(options, &request, &done, &error) ? EXIT_SUCCESS : command_fail(error);
}

int command_suspend(int argc, char **argv)
{
    const struct usage usage = {
        .summary = "Stops sampling on the whole machine, until `profctl resume` or until profd\n"
                   "restarts. It needs root or group profd.",
        .groups = OPTIONS_SOCKET,
    };
    Profd__SuspendRequest suspend = PROFD__SUSPEND_REQUEST__INIT;
    Profd__Request request = PROFD__REQUEST__INIT;
    request.kind_case = PROFD__REQUEST__KIND_SUSPEND;
    request.suspend = &suspend;

    g_autoptr(GError) error = NULL;
    scoped(options) options = options_parse(&usage, argc, argv, &error);
    Profd__Done done;
    if (!options || !ask(options, &request, &done, &error))
        return command_fail(error);
    if (done.unchanged)
        command_note("Sampling has been suspended since %s; `profctl resume` starts it again.",
                     format_time(done.time_ns).text);
    else
        command_note("Sampling is suspended on the whole machine, until `profctl resume`.");
    return EXIT_SUCCESS;
}

int command_resume(int argc, char **argv)
{
    const struct usage usage = {
        .summary = "Starts sampling again after `profctl suspend`. It needs root or group profd.",
        .groups = OPTIONS_SOCKET,
    };
    Profd__ResumeRequest resume = PROFD__RESUME_REQUEST__INIT;
    Profd__Request request = PROFD__REQUEST__INIT;
    request.kind_case = PROFD__REQUEST__KIND_RESUME;
    request.resume = &resume;

    g_autoptr(GError) error = NULL;
    scoped(options) options = options_parse(&usage, argc, argv, &error);
    Profd__Done done;
    if (!options || !ask(options, &request, &done, &error))
        return command_fail(error);
    command_note("%s", done.unchanged ? "Sampling was not suspended." : "Sampling has resumed.");
    return EXIT_SUCCESS;
}
