#include "client/cli/child.h"

#include <grp.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

#include "client/connection/connection.h"
#include "common/error.h"

/* The child sends this through `start_fd` if it cannot start the command. A successful exec closes
 * that socket instead. */
struct start_failure {
    int cause; /* errno */
    int in_exec;
};

static bool become_user(const struct passwd *user)
{
    g_setenv("HOME", user->pw_dir, TRUE);
    g_setenv("USER", user->pw_name, TRUE);
    g_setenv("LOGNAME", user->pw_name, TRUE);
    return initgroups(user->pw_name, user->pw_gid) == 0 && setgid(user->pw_gid) == 0 &&
           setuid(user->pw_uid) == 0;
}

/* Returns only on failure, with the errno. execvp() reports EACCES if any folder in PATH is
 * inaccessible, even when no folder has the program. This function reports ENOENT in that case. */
static int exec_command(char **argv)
{
    execvp(argv[0], argv);
    int cause = errno;
    if (cause != EACCES || strchr(argv[0], '/'))
        return cause;
    g_auto(GStrv) folders = g_strsplit(g_getenv("PATH") ?: "", ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, argv[0], NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return EACCES;
    }
    return ENOENT;
}

static G_NORETURN void run_when_released(const struct child_setup *setup, int start_fd)
{
    char go;
    if (TEMP_FAILURE_RETRY(read(start_fd, &go, 1)) != 1)
        _exit(EXIT_FAILURE);

    g_setenv(SOCKET_VARIABLE, setup->socket_path, TRUE);
    if (setup->stdout_to_stderr)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    sigprocmask(SIG_SETMASK, setup->signal_mask, NULL);

    struct start_failure failure = {.in_exec = !setup->user || become_user(setup->user)};
    failure.cause = failure.in_exec ? exec_command(setup->argv) : errno;
    send(start_fd, &failure, sizeof failure, MSG_NOSIGNAL);
    if (!failure.in_exec)
        _exit(EXIT_FAILURE);
    _exit(failure.cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

struct child *child_hold(const struct child_setup *setup, GError **error)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
        return error_from_errno(error, "cannot start %s", setup->argv[0]);
    scoped_fd int our_fd = sockets[0];
    scoped_fd int their_fd = sockets[1];

    pid_t pid = fork();
    if (pid == 0) {
        close(our_fd);
        run_when_released(setup, their_fd);
    }
    int exit_fd = pid > 0 ? pidfd_open(pid, 0) : -1;
    if (exit_fd < 0)
        return error_from_errno(error, "cannot start %s", setup->argv[0]);

    struct child *child = g_new(struct child, 1);
    *child = (struct child){
        .pid = pid,
        .exit_fd = exit_fd,
        .start_fd = g_steal_fd(&our_fd),
        .program = g_strdup(setup->argv[0]),
    };
    return child;
}

void child_free(struct child *child)
{
    if (!child)
        return;
    if (child->start_fd >= 0) {
        close(child->start_fd);
        child_wait(child);
    }
    close(child->exit_fd);
    g_free(child->program);
    g_free(child);
}

bool child_release(struct child *child, GError **error)
{
    scoped_fd int start_fd = g_steal_fd(&child->start_fd);
    struct start_failure failure;
    send(start_fd, "", 1, MSG_NOSIGNAL);
    if (TEMP_FAILURE_RETRY(read(start_fd, &failure, sizeof failure)) != sizeof failure)
        return true;

    const char *cause = g_strerror(failure.cause);
    if (!failure.in_exec)
        return error_set(error, ERROR_FAILED, "cannot change user: %s; leave out --user", cause);
    if (failure.cause != ENOENT)
        return error_set(error, ERROR_FAILED,
                         "cannot run %s: %s; check that it is an executable file", child->program,
                         cause);
    if (!g_file_test(child->program, G_FILE_TEST_IS_REGULAR))
        return error_set(error, ERROR_FAILED, "%s: command not found; check its name and PATH",
                         child->program);
    if (!strchr(child->program, '/'))
        return error_set(error, ERROR_FAILED,
                         "%s: command not found; to run the file in this folder, use ./%s",
                         child->program, child->program);
    return error_set(error, ERROR_FAILED,
                     "cannot run %s: its interpreter was not found; check its #! line or loader",
                     child->program);
}

int child_wait(struct child *child)
{
    int status;
    if (TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0)) < 0)
        return EXIT_FAILURE;
    return WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}
