#include "client/connection/private-daemon.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

#include "common/error.h"

/* sd_listen_fds(3) expects the listening socket at this descriptor. */
#define LISTEN_FD 3
#define EXIT_WAIT_MS 10000

struct private_daemon {
    char *socket_path;
    pid_t pid; /* 0 after the process has been reaped */
    int keepalive_fd;
    int wait_status;
};

/* profd is normally in profctl's folder, both in the build tree and when installed. */
static char *find_program(GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = self ? g_path_get_dirname(self) : g_strdup(PROFD_BINDIR);
    g_autofree char *beside = g_build_filename(folder, "profd", NULL);
    if (access(beside, X_OK) == 0)
        return g_steal_pointer(&beside);
    if (access(PROFD_BINDIR "/profd", X_OK) == 0)
        return g_strdup(PROFD_BINDIR "/profd");
    return error_set(error, ERROR_FAILED,
                     "profd is not running, and is neither in %s nor in %s: install it", folder,
                     PROFD_BINDIR);
}

/* The socket is abstract, so it leaves no file behind even if profctl is killed. */
static int listen_on(const char *socket_path, GError **error)
{
    struct sockaddr_un address;
    socklen_t address_size = connection_address(socket_path, &address, error);
    if (!address_size)
        return -1;
    scoped_fd int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, address_size) < 0 ||
        listen(fd, SOMAXCONN) < 0) {
        error_from_errno(error, "cannot make a socket for a private profd");
        return -1;
    }
    return g_steal_fd(&fd);
}

/* Executes profd. Its standard output goes to /dev/null, because profctl's may carry a profile. It
 * gets its own process group, so that Ctrl-C does not reach it. */
static G_NORETURN void become_daemon(const char *program, int listen_fd, int keepalive_fd)
{
    char pid[16];
    g_snprintf(pid, sizeof pid, "%d", getpid());
    g_setenv("LISTEN_PID", pid, TRUE);
    g_setenv("LISTEN_FDS", "1", TRUE);
    /* These variables belong to the systemd service that profctl runs in, if any. */
    g_unsetenv("LISTEN_FDNAMES");
    g_unsetenv("NOTIFY_SOCKET");
    g_unsetenv("WATCHDOG_USEC");
    /* The daemon is in a background process group, so SIGTTOU could stop it when it prints a
     * warning to the terminal. */
    signal(SIGTTOU, SIG_IGN);

    int moved_fd = fcntl(listen_fd, F_DUPFD, LISTEN_FD + 1);
    if (setpgid(0, 0) == 0 && dup2(keepalive_fd, STDIN_FILENO) >= 0 &&
        dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO) >= 0 && dup2(moved_fd, LISTEN_FD) >= 0) {
        closefrom(LISTEN_FD + 1);
        execl(program, program, "--private", NULL);
    }
    fprintf(stderr, "profctl: cannot run %s: %s\n", program, g_strerror(errno));
    _exit(EXIT_FAILURE);
}

struct private_daemon *private_daemon_start(struct connection **connection, GError **error)
{
    g_autofree char *program = find_program(error);
    if (!program)
        return NULL;

    g_autofree char *socket_path =
        g_strdup_printf("@profd-%08x%08x", g_random_int(), g_random_int());
    scoped_fd int listen_fd = listen_on(socket_path, error);
    if (listen_fd < 0)
        return NULL;
    /* Connect before the fork, so that a daemon that fails immediately is still seen as a
     * hang-up. */
    scoped(connection) first = connection_open(socket_path, error);
    if (!first)
        return NULL;

    int keepalive[2];
    if (pipe2(keepalive, O_CLOEXEC) < 0)
        return error_from_errno(error, "cannot start a private profd");
    scoped_fd int their_fd = keepalive[0];
    scoped_fd int our_fd = keepalive[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_from_errno(error, "cannot start a private profd");
    if (pid == 0)
        become_daemon(program, listen_fd, their_fd);

    struct private_daemon *daemon = g_new(struct private_daemon, 1);
    *daemon = (struct private_daemon){
        .socket_path = g_steal_pointer(&socket_path),
        .pid = pid,
        .keepalive_fd = g_steal_fd(&our_fd),
    };
    *connection = g_steal_pointer(&first);
    return daemon;
}

static void stop(struct private_daemon *daemon)
{
    if (!daemon->pid)
        return;
    fd_close(&daemon->keepalive_fd);
    scoped_fd int exit_fd = pidfd_open(daemon->pid, 0);
    struct pollfd exited = {exit_fd, POLLIN, 0};
    if (TEMP_FAILURE_RETRY(poll(&exited, 1, EXIT_WAIT_MS)) <= 0)
        kill(daemon->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(daemon->pid, &daemon->wait_status, 0));
    daemon->pid = 0;
}

void private_daemon_free(struct private_daemon *daemon)
{
    if (!daemon)
        return;
    stop(daemon);
    g_free(daemon->socket_path);
    g_free(daemon);
}

const char *private_daemon_socket(const struct private_daemon *daemon)
{
    return daemon->socket_path;
}

bool private_daemon_reported_failure(struct private_daemon *daemon, GError **error)
{
    stop(daemon);
    int status = daemon->wait_status;
    if (WIFSIGNALED(status))
        return error_set(error, ERROR_FAILED, "the private profd died (%s): see `dmesg`",
                         g_strsignal(WTERMSIG(status)));
    if (WEXITSTATUS(status) != EXIT_FAILURE)
        return error_set(error, ERROR_FAILED,
                         "the private profd exited with status %d: run `profd` by hand to see why",
                         WEXITSTATUS(status));
    return true;
}
