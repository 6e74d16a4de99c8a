#include "tests/unit/unwind/tracer.h"

#include <fcntl.h>
#include <glib.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Each tick sends SIGSTOP, because no thread can block that signal. The tracer never passes it
 * on. */
static int open_clock(pid_t tid, uint64_t period_ns)
{
    struct perf_event_attr clock = {
        .size = sizeof clock,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = period_ns,
    };
    int fd = (int)syscall(SYS_perf_event_open, &clock, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0 && errno == ESRCH)
        return -1;
    g_assert_no_errno(fd);
    g_assert_no_errno(fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, tid}));
    g_assert_no_errno(fcntl(fd, F_SETSIG, SIGSTOP));
    g_assert_no_errno(fcntl(fd, F_SETFL, O_ASYNC));
    return fd;
}

static void close_clock(void *fd)
{
    close(GPOINTER_TO_INT(fd));
}

/* Starts the command, and leaves it stopped after its exec. */
static pid_t start(char **command)
{
    pid_t pid = fork();
    g_assert_no_errno(pid);
    if (pid == 0) {
        dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execvp(command[0], command);
        _exit(127);
    }
    long options = PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
                   PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC;
    g_assert_no_errno(waitpid(pid, NULL, 0));
    g_assert_no_errno(ptrace(PTRACE_SETOPTIONS, pid, NULL, options));
    return pid;
}

bool tracer_run(char **command, uint64_t period_ns, tick_handler *on_tick, void *context)
{
    g_autoptr(GHashTable) clocks = g_hash_table_new_full(NULL, NULL, NULL, close_clock);
    pid_t first = start(command);
    g_hash_table_insert(clocks, GINT_TO_POINTER(first),
                        GINT_TO_POINTER(open_clock(first, period_ns)));
    ptrace(PTRACE_CONT, first, NULL, NULL);

    int status;
    for (pid_t tid; (tid = waitpid(-1, &status, __WALL)) > 0;) {
        void *key = GINT_TO_POINTER(tid);
        if (!WIFSTOPPED(status)) {
            if (tid == first)
                return status == 0;
            g_hash_table_remove(clocks, key);
            continue;
        }
        if (!g_hash_table_contains(clocks, key))
            g_hash_table_insert(clocks, key, GINT_TO_POINTER(open_clock(tid, period_ns)));

        bool is_tick = WSTOPSIG(status) == SIGSTOP;
        bool is_event = status >> 16;
        if (is_tick && !on_tick(context, tid))
            return true;
        ptrace(PTRACE_CONT, tid, NULL, is_tick || is_event ? 0L : (long)WSTOPSIG(status));
    }
    return false;
}
