/* profctl attach: profiles processes that are already running. */
#include "client/cli/attach.h"

#include "client/cli/command.h"
#include "client/cli/recording-session.h"
#include "common/error.h"

static bool parse_duration(const char *text, int64_t *duration_ns, GError **error)
{
    if (!duration_parse(text, duration_ns, error))
        return false;
    if (*duration_ns <= 0)
        return error_set(error, ERROR_USAGE, "--duration must be above zero: try `--duration 10s`");
    return true;
}

static struct recording_session *record_samples(struct connection *connection,
                                                Profd__FollowRequest *follow,
                                                struct targets *targets, int64_t duration_ns,
                                                GError **error)
{
    scoped(interrupts) interrupts = interrupts_catch(error);
    if (!interrupts)
        return NULL;
    struct recording_session *session =
        recording_session_begin(connection, interrupts, follow, targets, false, error);
    if (!session)
        return NULL;
    struct interrupt interrupt;
    recording_session_run(session, -1, duration_ns, &interrupt);
    recording_session_stop(session);
    return session;
}

int attach_run(const struct options *options, Profd__FollowRequest *follow, int64_t duration_ns)
{
    g_autoptr(GError) error = NULL;
    scoped(targets) targets = targets_new(options->arguments, options->filters, &error);
    scoped(output) output = targets ? output_new(options, OUTPUT_KEEP_PROFILE, &error) : NULL;
    if (!output)
        return command_fail(error);
    scoped(connection) connection = connection_open(options->socket, &error);
    if (!connection)
        return command_fail(error);
    scoped(recording_session) session =
        record_samples(connection, follow, targets, duration_ns, &error);
    if (!session)
        return command_fail(error);
    g_autofree char *origin = targets_title(targets);
    return recording_session_present(session, output, origin);
}

int command_attach(int argc, char **argv)
{
    g_auto(SamplingOptions) sampling = {0};
    g_autofree char *duration = NULL;
    const GOptionEntry entries[] = {
        {"duration", 'd', 0, G_OPTION_ARG_FILENAME, &duration, "Stop after this long", "D"},
        SAMPLING_ENTRIES(sampling),
        G_OPTION_ENTRY_NULL,
    };
    const struct usage usage = {
        .arguments = "TARGET...",
        .summary = "Profiles running processes and their descendants, until they exit or Ctrl-C.\n"
                   "A TARGET is a PID, a name, a glob or a label. Without one, the options choose.",
        .examples = "  profctl attach 812\n"
                    "  profctl attach nginx billing.py -d 10s -o shop.profd\n"
                    "  profctl attach --unit postgresql --wall",
        .groups = OPTIONS_SOCKET | OPTIONS_OUTPUT,
        .entries = entries,
        .common_flags = "output json wall pid tid unit container by focus",
        .takes_more = true,
        .records = true,
    };

    g_autoptr(GError) error = NULL;
    Profd__FollowRequest follow = PROFD__FOLLOW_REQUEST__INIT;
    int64_t duration_ns = 0;
    scoped(options) options = options_parse(&usage, argc, argv, &error);
    if (!options || !sampling_options_apply(&sampling, options->filters, &follow, &error) ||
        (duration && !parse_duration(duration, &duration_ns, &error)))
        return command_fail(error);
    return attach_run(options, &follow, duration_ns);
}
