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

/* ThreadSanitizer takes clone() for a fork and resets its own state in the child, which shares that
 * state with us. It does not intercept glibc's other name for the function. */
#ifdef __SANITIZE_THREAD__
extern typeof(clone) __clone;
#define clone __clone
#endif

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

/*
 * The child starts out sharing our memory and our descriptor table, in which the standard output is
 * the executable file to run. close_range() gives the child a table of its own that holds only the
 * reserved descriptors, so the others are never copied or closed. Before Linux 5.9 the child has to
 * copy them all.
 */
__attribute__((no_sanitize_address, no_sanitize_thread)) static int run_child(void *pointer)
{
    struct launch *launch = pointer;
    bool has_own_table =
        close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_UNSHARE) == 0 || unshare(CLONE_FILES) == 0;
    int program_fd = has_own_table ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
    if (program_fd >= 0 && setsid() >= 0 && close(STDOUT_FILENO) == 0 &&
        open("/dev/null", O_WRONLY) == STDOUT_FILENO)
        fexecve(program_fd, launch->arguments, launch->environment);
    launch->failure = errno;
    return 1;
}

pid_t spawn_program(int program_fd, char *const *arguments, char *const *environment, int input_fd)
{
    /* Only descriptors 0 to 2 reach the child, so `input_fd` and `program_fd` are passed as 0 and
     * 1. Our own standard input and output are restored afterwards. */
    scoped_fd int saved_input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    scoped_fd int saved_output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (saved_input < 0 || saved_output < 0)
        return -1;

    struct launch launch = {arguments, environment, 0};
    g_autofree char *stack = g_malloc(CHILD_STACK_BYTES);
    pid_t pid = -1;
    if (dup2(program_fd, STDOUT_FILENO) >= 0 && dup2(input_fd, STDIN_FILENO) >= 0)
        pid = clone(run_child, stack + CHILD_STACK_BYTES,
                    CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD, &launch);
    int failure = pid < 0 ? errno : launch.failure;
    dup2(saved_input, STDIN_FILENO);
    dup2(saved_output, STDOUT_FILENO);
    if (!failure)
        return pid;
    if (pid > 0)
        waitpid(pid, NULL, 0);
    errno = failure;
    return -1;
}
