/* profctl record: runs a command and profiles it, through a private daemon if none is running. */
#include "client/cli/attach.h"
#include "client/cli/child.h"
#include "client/cli/command.h"
#include "client/cli/recording-session.h"
#include "client/connection/private-daemon.h"
#include "common/error.h"

struct recording {
    struct child_setup setup;
    Profd__FollowRequest follow;
    struct targets *targets; /* NULL to profile the command itself */
    struct connection *connection;
    struct private_daemon *private_daemon; /* NULL when a daemon was running */
    char *socket_path;
    struct recording_session *session;
};

/* Leaves *user NULL if `name` is the current user. */
static bool find_user(const char *name, const struct passwd **user, GError **error)
{
    guint64 uid;
    const struct passwd *found = getpwnam(name);
    if (!found && g_ascii_string_to_unsigned(name, 10, 0, UINT32_MAX - 1, &uid, NULL))
        found = getpwuid(uid);
    if (!found)
        return error_set(error, ERROR_USAGE, "no such user: %s; `getent passwd` lists them", name);
    if (found->pw_uid == geteuid())
        return true;
    if (geteuid() != 0)
        return error_set(error, ERROR_FAILED, "--user needs root: run this with sudo");
    *user = found;
    return true;
}

static bool reach_daemon(struct recording *recording, const char *socket_path, GError **error)
{
    recording->connection = connection_open(socket_path, error);
    if (recording->connection) {
        /* Make the path absolute, because the command may change its working directory. */
        recording->socket_path = socket_path[0] == '@' ? g_strdup(socket_path)
                                                       : g_canonicalize_filename(socket_path, NULL);
        return true;
    }
    if (!connection_error_is_no_daemon(*error))
        return false;
    g_clear_error(error);
    if (geteuid() != 0)
        return error_set(error, ERROR_FAILED,
                         "profd is not running, and a private one needs root: run this with sudo, "
                         "or start it with `systemctl start profd`");

    recording->private_daemon = private_daemon_start(&recording->connection, error);
    if (!recording->private_daemon)
        return false;
    recording->socket_path = g_strdup(private_daemon_socket(recording->private_daemon));
    return true;
}

/* Replaces the error for a private daemon that closed the connection. The usual message points to
 * the journal, where a private daemon does not log. Returns true if the daemon has already printed
 * the reason itself. */
static bool explain_hang_up(struct private_daemon *daemon, GError **error)
{
    if (!daemon || !g_error_matches(*error, PROFD_ERROR, ERROR_CUT_SHORT))
        return false;
    g_clear_error(error);
    if (!private_daemon_reported_failure(daemon, error))
        return false;
    error_set(error, ERROR_FAILED, "the private profd failed");
    return true;
}

/* Waits for the command. After a first signal such as Ctrl-C, it keeps waiting, so that the command
 * can handle the signal. A second signal ends the wait. */
static int await_command(struct recording_session *session, struct child *child)
{
    struct interrupt interrupt;
    if (recording_session_run(session, child->exit_fd, 0, &interrupt))
        return child_wait(child);
    if (!interrupt.from_terminal)
        kill(child->pid, interrupt.signal);
    if (recording_session_run(session, child->exit_fd, 0, &interrupt))
        return child_wait(child);
    if (!interrupt.from_terminal)
        kill(child->pid, interrupt.signal);

    progress_erase(session->progress);
    command_warn("not waiting any longer for %s (pid %d), which may still be running",
                 child->program, child->pid);
    return EXIT_SIGNAL_BASE + interrupt.signal;
}

/* Returns the exit status. Sets `recording->session` if the command ran. */
static int run_command(struct recording *recording)
{
    g_autoptr(GError) error = NULL;
    scoped(interrupts) interrupts = interrupts_catch(&error);
    if (!interrupts)
        return command_fail(error);
    struct child_setup setup = recording->setup;
    setup.socket_path = recording->socket_path;
    setup.signal_mask = &interrupts->earlier_mask;
    scoped(child) child = child_hold(&setup, &error);
    if (!child)
        return command_fail(error);

    if (!recording->targets) {
        recording->follow.pid = child->pid;
        recording->follow.from_exec = true;
    }
    scoped(recording_session) session = recording_session_begin(
        recording->connection, interrupts, &recording->follow, recording->targets, true, &error);
    if (!session) {
        /* End the child first. It inherited the private daemon's keepalive pipe, so the daemon
         * cannot exit while the child lives. */
        child_free(g_steal_pointer(&child));
        return explain_hang_up(recording->private_daemon, &error) ? EXIT_FAILURE
                                                                  : command_fail(error);
    }
    if (!child_release(child, &error)) {
        command_fail(error);
        return child_wait(child);
    }

    int status = await_command(session, child);
    recording_session_stop(session);
    explain_hang_up(recording->private_daemon, &session->failure);
    recording->session = g_steal_pointer(&session);
    return status;
}

static int record(struct recording *recording, const struct options *options)
{
    g_autoptr(GError) error = NULL;
    scoped(output) output = output_new(options, OUTPUT_KEEP_PROFILE, &error);
    if (!output)
        return command_fail(error);
    recording->setup.argv = options->arguments;
    recording->setup.stdout_to_stderr = output_owns_stdout(output);

    /* If SIGCHLD was inherited as ignored, the kernel would discard the command's exit status. */
    signal(SIGCHLD, SIG_DFL);
    if (!reach_daemon(recording, options->socket, &error))
        return command_fail(error);
    int child_status = run_command(recording);
    connection_free(recording->connection);
    private_daemon_free(recording->private_daemon);
    g_free(recording->socket_path);

    scoped(recording_session) session = recording->session;
    if (!session)
        return child_status;
    g_autofree char *origin = recording->targets ? targets_title(recording->targets)
                                                 : g_strjoinv(" ", options->arguments);
    int own_status = recording_session_present(session, output, origin);
    return child_status ?: own_status;
}

int command_record(int argc, char **argv)
{
    g_auto(SamplingOptions) sampling = {0};
    g_autofree char *user = NULL;
    const GOptionEntry entries[] = {
        {"user", 0, 0, G_OPTION_ARG_FILENAME, &user, "Run the command as this user", "NAME"},
        SAMPLING_ENTRIES(sampling),
        G_OPTION_ENTRY_NULL,
    };
    const struct usage usage = {
        .arguments = "-- COMMAND...",
        .summary =
            "Runs a command, and profiles it and its descendants. With -p or -t, it profiles\n"
            "those instead, while the command runs.",
        .examples = "  profctl record -- make -j8\n"
                    "  sudo profctl record --user $USER -o tests.profd -- ./run-tests",
        .groups = OPTIONS_SOCKET | OPTIONS_OUTPUT,
        .entries = entries,
        .common_flags = "output format json wall depth min by focus",
        .takes_command = true,
        .records = true,
    };

    g_autoptr(GError) error = NULL;
    struct recording recording = {.follow = PROFD__FOLLOW_REQUEST__INIT};
    scoped(options) options = options_parse(&usage, argc, argv, &error);
    if (!options ||
        !sampling_options_apply(&sampling, options->filters, &recording.follow, &error) ||
        (user && !find_user(user, &recording.setup.user, &error)))
        return command_fail(error);

    /* As filters, ids could match nothing: the command has none yet. perf attaches to them. */
    const struct selection *selection = options->filters->selection;
    bool has_ids = selection->pids->len || selection->tids->len;
    if (!*options->arguments && has_ids)
        return attach_run(options, &recording.follow, 0);
    if (!*options->arguments) {
        error_set(&error, ERROR_USAGE, "missing %s: see `profctl record --help`", usage.arguments);
        return command_fail(error);
    }
    scoped(targets) targets = recording.targets =
        has_ids ? targets_new((char *[]){NULL}, options->filters, &error) : NULL;
    return error ? command_fail(error) : record(&recording, options);
}
