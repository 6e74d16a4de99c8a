/* profctl attach: profiles a process that is already running. */
#include "client/cli/command.h"
#include "client/cli/recording-session.h"
#include "common/error.h"

static bool parse_pid(const char *text, uint32_t *pid, GError **error)
{
    g_autofree char *number = g_strstrip(g_strdup(text));
    guint64 value;
    if (!g_ascii_string_to_unsigned(number, 10, 1, INT32_MAX, &value, NULL))
        return error_set(error, ERROR_USAGE,
                         "\"%s\" is not a process id: find one with `pgrep NAME`", text);
    *pid = value;
    return true;
}

static bool parse_duration(const char *text, int64_t *duration_ns, GError **error)
{
    if (!duration_parse(text, duration_ns, error))
        return false;
    if (*duration_ns <= 0)
        return error_set(error, ERROR_USAGE, "--duration must be above zero: try `--duration 10s`");
    return true;
}

/* Returns "nginx (pid 812)". If /proc hides the process, it returns "pid 812" and does not fail,
 * because the daemon may still let this user profile the process. */
static char *describe_process(uint32_t pid, GError **error)
{
    if (kill(pid, 0) < 0 && errno == ESRCH)
        return error_set(error, ERROR_FAILED,
                         "no such process: %u; if it has ended, try `profctl dump --pid %u`", pid,
                         pid);
    g_autofree char *path = g_strdup_printf("/proc/%u/comm", pid);
    g_autofree char *name = NULL;
    if (!g_file_get_contents(path, &name, NULL, NULL))
        return g_strdup_printf("pid %u", pid);
    return g_strdup_printf("%s (pid %u)", g_strchomp(name), pid);
}

static struct recording_session *record_samples(struct connection *connection,
                                                Profd__FollowRequest *follow, int64_t duration_ns,
                                                GError **error)
{
    scoped(interrupts) interrupts = interrupts_catch(error);
    if (!interrupts)
        return NULL;
    struct recording_session *session =
        recording_session_begin(connection, interrupts, follow, error);
    if (!session)
        return NULL;
    struct interrupt interrupt;
    recording_session_run(session, -1, duration_ns, &interrupt);
    recording_session_stop(session);
    return session;
}

static int attach(const struct options *options, Profd__FollowRequest *follow, int64_t duration_ns)
{
    g_autoptr(GError) error = NULL;
    scoped(output) output = output_new(options, OUTPUT_KEEP_PROFILE, &error);
    if (!output)
        return command_fail(error);
    g_autofree char *origin = describe_process(follow->pid, &error);
    if (!origin)
        return command_fail(error);
    scoped(connection) connection = connection_open(options->socket, &error);
    if (!connection)
        return command_fail(error);
    scoped(recording_session) session = record_samples(connection, follow, duration_ns, &error);
    if (!session)
        return command_fail(error);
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
        .arguments = "PID",
        .summary = "Profiles a running process and its descendants, until it exits or Ctrl-C.",
        .examples = "  profctl attach 812\n"
                    "  profctl attach 812 --duration 10s -o nginx.profd",
        .groups = OPTIONS_SOCKET | OPTIONS_OUTPUT,
        .entries = entries,
        .common_flags = "output json pid tid unit container by focus",
        .argument_count = 1,
    };

    g_autoptr(GError) error = NULL;
    Profd__FollowRequest follow = PROFD__FOLLOW_REQUEST__INIT;
    int64_t duration_ns = 0;
    scoped(options) options = options_parse(&usage, argc, argv, &error);
    if (!options || !parse_pid(options->arguments[0], &follow.pid, &error) ||
        !sampling_options_apply(&sampling, &follow, &error) ||
        (duration && !parse_duration(duration, &duration_ns, &error)))
        return command_fail(error);
    return attach(options, &follow, duration_ns);
}
