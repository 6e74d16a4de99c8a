#include "daemon/history/rewriter.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "common/spawn.h"
#include "daemon/os/log.h"

/* At this nice value the process gets a tenth of a CPU that it shares with a busy one, which is
 * enough to keep up. */
#define LOW_PRIORITY_NICE 10
/* The pause after a failure doubles each time. */
#define PAUSE_MIN_NS (2 * NS_PER_S)
#define PAUSE_MAX_NS (300 * NS_PER_S)
/* Something else may have killed the process, so its inputs are given up only after this many. */
#define CRASHES_MAX 3

struct rewriter {
    struct blocking_pool *pool;
    const char *directory;
    int program_fd;
    rewriter_done *done;
    void *context;

    struct rewrite *rewrite; /* NULL unless a process runs */
    pid_t pid;
    struct blocking_job *job;
    uint64_t cpu_ns;

    char *error;
    int64_t pause_ns;
    int64_t ready_ns;
    unsigned crash_count;
};

struct rewriter *rewriter_new(struct blocking_pool *pool, const char *directory, int program_fd,
                              rewriter_done *done, void *context)
{
    struct rewriter rewriter = {pool, directory, program_fd, done, .context = context};
    return g_memdup2(&rewriter, sizeof rewriter);
}

void rewriter_free(struct rewriter *rewriter)
{
    if (!rewriter)
        return;
    if (rewriter->rewrite) {
        blocking_job_cancel(rewriter->job);
        kill(rewriter->pid, SIGKILL);
        waitpid(rewriter->pid, NULL, 0);
        rewriter->done(rewriter->context, rewriter->rewrite, EINTR);
    }
    g_free(rewriter->error);
    g_free(rewriter);
}

bool rewriter_is_ready(const struct rewriter *rewriter)
{
    return !rewriter->rewrite && clock_boot_ns() >= rewriter->ready_ns;
}

static void note_failure(struct rewriter *rewriter, const char *cause)
{
    bool is_first = !rewriter->error;
    g_free(rewriter->error);
    rewriter->error = g_strconcat("cannot thin history: ", cause, NULL);
    if (is_first)
        log_line(LOG_WARNING, "%s; keeping it as it is, and trying again", rewriter->error);
    rewriter->pause_ns = CLAMP(2 * rewriter->pause_ns, PAUSE_MIN_NS, PAUSE_MAX_NS);
    rewriter->ready_ns = clock_boot_ns() + rewriter->pause_ns;
}

/* `status` is negative for a signal. */
static void end(struct rewriter *rewriter, int status)
{
    rewriter->crash_count = status < 0 ? rewriter->crash_count + 1 : 0;
    if (status < 0) {
        note_failure(rewriter, g_strsignal(-status));
        status = rewriter->crash_count % CRASHES_MAX ? EINTR : status;
    } else if (status && status < REWRITE_UNREADABLE) {
        note_failure(rewriter, g_strerror(status));
    } else if (!status) {
        g_clear_pointer(&rewriter->error, g_free);
        rewriter->pause_ns = 0;
    }
    rewriter->done(rewriter->context, g_steal_pointer(&rewriter->rewrite), status);
}

/* The event loop reaps the process, so that its PID stays valid there. */
static void await_exit(void *pid)
{
    siginfo_t status;
    waitid(P_PID, *(pid_t *)pid, &status, WEXITED | WNOWAIT);
}

static int64_t time_value_ns(struct timeval time)
{
    return time.tv_sec * NS_PER_S + time.tv_usec * NS_PER_US;
}

static void on_exited(void *context, void *)
{
    struct rewriter *rewriter = context;
    int status = 0;
    struct rusage usage = {0};
    wait4(rewriter->pid, &status, 0, &usage);
    rewriter->cpu_ns += time_value_ns(usage.ru_utime) + time_value_ns(usage.ru_stime);
    end(rewriter, WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
}

void rewriter_start(struct rewriter *rewriter, struct rewrite *rewrite)
{
    static const struct queue_type queue = {.max_threads = 1};
    static const struct job_type type = {await_exit, on_exited, g_free, .queue = &queue};
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autofree char *parent = g_strdup_printf("%d", getpid());
    g_strv_builder_add_many(builder, REWRITER_NAME, parent, rewriter->directory, NULL);
    g_strv_builder_addv(builder, (const char **)rewrite->names);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);

    rewriter->rewrite = rewrite;
    rewriter->pid = spawn_program(rewriter->program_fd, arguments, environ, STDIN_FILENO);
    if (rewriter->pid < 0)
        end(rewriter, errno);
    else
        rewriter->job = blocking_pool_start(rewriter->pool, 0, &type,
                                            g_memdup2(&rewriter->pid, sizeof(pid_t)), rewriter);
}

const char *rewriter_error(const struct rewriter *rewriter)
{
    return rewriter->error;
}

uint64_t rewriter_cpu_ns(const struct rewriter *rewriter)
{
    return rewriter->cpu_ns;
}

int rewriter_main(int argc, char **argv)
{
    /* It must not outlive the daemon, because the next daemon would not know of its result. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (argc < 3 || g_ascii_strtoll(argv[1], NULL, 10) != getppid())
        return EINVAL;
    prctl(PR_SET_NAME, REWRITER_NAME);
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + LOW_PRIORITY_NICE);
    /* If memory runs out, this process is the one to kill. */
    g_file_set_contents_full("/proc/self/oom_score_adj", "1000", -1, G_FILE_SET_CONTENTS_NONE, 0,
                             NULL);
    return rewrite_run(argv[2], argv + 3);
}
