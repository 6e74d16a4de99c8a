#include "common/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/scoped.h"

#define CHILD_STACK_BYTES (64u << 10)

struct launch {
    char *const *arguments;
    char *const *environment;
    int failure; /* an errno */
};

void spawn_prepare(void)
{
    for (int fd = 0; fd < SPAWN_RESERVED_DESCRIPTORS; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
}

/* It shares our memory and our descriptors. The table that close_range() gives it has only the
 * reserved ones, so the others are never closed. Before Linux 5.9 it must take them all. */
__attribute__((no_sanitize_address)) static int run_child(void *pointer)
{
    struct launch *launch = pointer;
    bool is_apart =
        close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_UNSHARE) == 0 || unshare(CLONE_FILES) == 0;
    if (is_apart && setsid() >= 0 && dup2(STDOUT_FILENO, STDIN_FILENO) >= 0 &&
        close(STDOUT_FILENO) == 0 && open("/dev/null", O_WRONLY) == STDOUT_FILENO)
        execve("/proc/self/exe", launch->arguments, launch->environment);
    launch->failure = errno;
    return 1;
}

pid_t spawn_self(char *const *arguments, char *const *environment, int input_fd)
{
    /* Only the three lowest descriptors reach the child, so the input borrows one's place. */
    scoped_fd int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (output < 0 || dup2(input_fd, STDOUT_FILENO) < 0)
        return -1;

    struct launch launch = {arguments, environment, 0};
    g_autofree char *stack = g_malloc(CHILD_STACK_BYTES);
    pid_t pid = clone(run_child, stack + CHILD_STACK_BYTES,
                      CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD, &launch);
    int failure = pid < 0 ? errno : launch.failure;
    dup2(output, STDOUT_FILENO);
    if (!failure)
        return pid;
    if (pid > 0)
        waitpid(pid, NULL, 0);
    errno = failure;
    return -1;
}
