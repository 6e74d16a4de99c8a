#include "daemon/modules/workers/worker-process.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/clock.h"
#include "common/error.h"
#include "daemon/os/procfs/process.h"
#include "daemon/os/timer.h"
#include "worker/protocol/channel.h"

/* A worker that sleeps this long during a request is assumed to be reading from a hung mount. */
#define ASLEEP_LIMIT_S 2
/* The limit on elapsed time is this many times the CPU limit, because on a busy machine a worker
 * may wait for a CPU much longer than it runs. */
#define WALL_LIMIT_FACTOR 10
#define EXIT_WAIT_MS 100
/* A worker at this nice value gets a tenth of a CPU that it shares with a busy process. */
#define LOW_PRIORITY_NICE 10

struct worker_process {
    sd_event *loop;
    struct worker_settings settings;
    pid_t pid; /* 0 if none runs; the PID cannot be reused until worker_process_stop() */
    int socket_fd;
    bool has_low_priority;
    sd_event_source *input;
    struct framing *replies;
    GSList *zombies; /* sd_event_source for each killed worker that has not exited yet */
    uint64_t ended_cpu_ns;

    sd_event_source *watchdog;
    bool awaits_reply;
    uint64_t request_cpu_ns;
    uint64_t last_tick_cpu_ns;
    unsigned waited_s;
    unsigned asleep_s;
};

uint64_t worker_process_cpu_ns(const struct worker_process *worker)
{
    clockid_t clock;
    struct timespec time = {0};
    if (worker->pid && clock_getcpuclockid(worker->pid, &clock) == 0)
        clock_gettime(clock, &time);
    return worker->ended_cpu_ns + time.tv_sec * NS_PER_S + time.tv_nsec;
}

struct procfs_memory worker_process_memory(const struct worker_process *worker)
{
    return worker->pid ? procfs_read_memory(worker->pid) : (struct procfs_memory){0};
}

bool worker_process_is_running(const struct worker_process *worker)
{
    return worker->pid != 0;
}

void worker_process_set_priority(struct worker_process *worker, bool is_low)
{
    if (!worker->pid || worker->has_low_priority == is_low)
        return;
    worker->has_low_priority = is_low;
    setpriority(PRIO_PROCESS, worker->pid,
                getpriority(PRIO_PROCESS, 0) + (is_low ? LOW_PRIORITY_NICE : 0));
}

static bool is_runnable(const struct worker_process *worker)
{
    struct procfs_status status;
    return procfs_read_status(worker->pid, &status) && status.is_runnable;
}

static void reap(int pidfd)
{
    siginfo_t status;
    waitid(P_PIDFD, pidfd, &status, WEXITED | WNOHANG);
}

static int on_zombie(sd_event_source *source, int pidfd, uint32_t events G_GNUC_UNUSED,
                     void *context)
{
    struct worker_process *worker = context;
    reap(pidfd);
    worker->zombies = g_slist_remove(worker->zombies, source);
    sd_event_source_disable_unref(source);
    return 0;
}

void worker_process_stop(struct worker_process *worker)
{
    if (!worker->pid)
        return;
    /* A dying process frees its own memory, which would be slow at low priority. */
    worker_process_set_priority(worker, false);
    worker->ended_cpu_ns = worker_process_cpu_ns(worker);
    worker->input = sd_event_source_disable_unref(worker->input);
    fd_close(&worker->socket_fd);

    scoped_fd int pidfd = syscall(SYS_pidfd_open, worker->pid, 0);
    kill(worker->pid, SIGKILL);
    sd_event_source *zombie;
    if (pidfd >= 0 &&
        sd_event_add_io(worker->loop, &zombie, pidfd, EPOLLIN, on_zombie, worker) >= 0) {
        sd_event_source_set_io_fd_own(zombie, true);
        pidfd = -1;
        worker->zombies = g_slist_prepend(worker->zombies, zombie);
    }
    worker->pid = 0;
    worker->awaits_reply = false;
    sd_event_source_set_enabled(worker->watchdog, SD_EVENT_OFF);
}

static void fail(struct worker_process *worker, enum worker_failure failure)
{
    worker_process_stop(worker);
    worker->settings.failed(worker->settings.context, failure);
}

static int on_input(sd_event_source *source G_GNUC_UNUSED, int fd, uint32_t events G_GNUC_UNUSED,
                    void *context)
{
    struct worker_process *worker = context;
    ssize_t size = channel_receive(fd, worker->replies, NULL);
    if (size < 0 && errno == EAGAIN)
        return 0;
    if (size <= 0 || !worker->awaits_reply) {
        fail(worker, WORKER_CRASHED);
        return 0;
    }

    g_autoptr(GError) error = NULL;
    const Profd__WorkerReply *reply = framing_next(worker->replies, &error);
    if (!reply && !error)
        return 0;
    worker->awaits_reply = false;
    sd_event_source_set_enabled(worker->watchdog, SD_EVENT_OFF);
    if (reply && reply->lacks_memory)
        fail(worker, WORKER_LACKS_MEMORY);
    /* Any bytes after the reply would be taken for the answer about the next file. */
    else if (error || framing_has_partial(worker->replies) ||
             !worker->settings.replied(worker->settings.context, reply))
        fail(worker, WORKER_CRASHED);
    return 0;
}

static int on_watchdog(sd_event_source *source, uint64_t now_us G_GNUC_UNUSED, void *context)
{
    struct worker_process *worker = context;
    uint64_t cpu_ns = worker_process_cpu_ns(worker);
    bool is_asleep = cpu_ns == worker->last_tick_cpu_ns && !is_runnable(worker);
    worker->last_tick_cpu_ns = cpu_ns;
    worker->asleep_s = is_asleep ? worker->asleep_s + 1 : 0;

    uint64_t limit_s = worker->settings.cpu_limit_s;
    if (worker->asleep_s >= ASLEEP_LIMIT_S)
        fail(worker, WORKER_STALLED);
    else if (++worker->waited_s > limit_s * WALL_LIMIT_FACTOR ||
             cpu_ns > worker->request_cpu_ns + limit_s * NS_PER_S)
        fail(worker, WORKER_TIMED_OUT);
    else
        timer_arm(source, 1000);
    return 0;
}

bool worker_process_start(struct worker_process *worker, size_t memory_bytes, GError **error)
{
    pid_t pid = worker_program_start(worker->settings.program, worker->settings.role, memory_bytes,
                                     &worker->socket_fd, error);
    if (pid < 0)
        return false;
    worker->pid = pid;
    fcntl(worker->socket_fd, F_SETFL, O_NONBLOCK);
    if (error_is_negated(sd_event_add_io(worker->loop, &worker->input, worker->socket_fd, EPOLLIN,
                                         on_input, worker))) {
        error_from_errno(error, "cannot watch a worker's socket");
        worker_process_stop(worker);
        return false;
    }
    g_clear_pointer(&worker->replies, framing_free);
    worker->replies = framing_new(&profd__worker_reply__descriptor, WORKER_MESSAGE_MAX_BYTES);
    return true;
}

void worker_process_send(struct worker_process *worker, const Profd__WorkerRequest *request, int fd)
{
    /* A request is far smaller than the socket's buffer, so sending fails only if the worker is
     * broken. After the shutdown, on_input() sees that as a crash. */
    if (!channel_send(worker->socket_fd, &request->base, fd))
        shutdown(worker->socket_fd, SHUT_RDWR);
    worker->awaits_reply = true;
    worker->request_cpu_ns = worker->last_tick_cpu_ns = worker_process_cpu_ns(worker);
    worker->waited_s = worker->asleep_s = 0;
    timer_arm(worker->watchdog, 1000);
}

struct worker_process *worker_process_new(sd_event *loop, struct worker_settings settings)
{
    struct worker_process *worker = g_new(struct worker_process, 1);
    *worker = (struct worker_process){.loop = loop, .settings = settings, .socket_fd = -1};
    worker->watchdog = timer_new(loop, on_watchdog, worker);
    return worker;
}

static void reap_at_exit(void *zombie)
{
    struct pollfd exit = {.fd = sd_event_source_get_io_fd(zombie), .events = POLLIN};
    poll(&exit, 1, EXIT_WAIT_MS);
    reap(exit.fd);
    sd_event_source_disable_unref(zombie);
}

void worker_process_free(struct worker_process *worker)
{
    worker_process_stop(worker);
    g_slist_free_full(worker->zombies, reap_at_exit);
    g_clear_pointer(&worker->replies, framing_free);
    sd_event_source_disable_unref(worker->watchdog);
    g_free(worker);
}

const char *worker_failure_verb(enum worker_failure failure)
{
    static const char *const verbs[] = {
        [WORKER_CRASHED] = "died",
        [WORKER_STALLED] = "stalled",
        [WORKER_TIMED_OUT] = "ran out of time",
        [WORKER_LACKS_MEMORY] = "ran out of memory",
    };
    return verbs[failure];
}
