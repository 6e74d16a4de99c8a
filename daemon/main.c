/* profd: reads the configuration, creates history, the other layers and the server, and runs the
 * event loop until it is told to stop. */
#include <fcntl.h>
#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>

#include "common/clock.h"
#include "common/error.h"
#include "common/spawn.h"
#include "daemon/config.h"
#include "daemon/history/rewriter.h"
#include "daemon/layers.h"
#include "daemon/os/blocking-pool.h"
#include "daemon/os/log.h"
#include "daemon/rights.h"
#include "daemon/server/descriptor-limit.h"
#include "daemon/server/listener.h"
#include "daemon/server/server.h"

#define EXIT_USAGE 2
/* profd.service starts profd again after this status, and does not count it as a failure. */
#define EXIT_RESTART 75
/* malloc() uses mmap() for blocks of at least this size, so that free() returns them to the kernel.
 * By default, glibc raises this threshold to the largest block that was ever freed, and then keeps
 * such blocks in its heap. */
#define MAPPED_BLOCK_MIN_BYTES (128 << 10)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sd_event, sd_event_unref)

static void raise_limit(int resource)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
}

/* This does not call sd_event_exit(), because recorder_stop() runs the loop again to wait for the
 * last samples' names. */
static int on_stop_signal(sd_event_source *, const struct signalfd_siginfo *, void *stopping)
{
    *(bool *)stopping = true;
    return 0;
}

static int on_parent_gone(sd_event_source *source, int, uint32_t, void *stopping)
{
    *(bool *)stopping = true;
    return sd_event_source_set_enabled(source, SD_EVENT_OFF);
}

static sd_event *loop_new(const struct config *config, bool *stopping, GError **error)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGCHLD);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGTERM);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    g_autoptr(sd_event) loop = NULL;
    int result = sd_event_new(&loop);
    if (result >= 0)
        result = sd_event_add_signal(loop, NULL, SIGINT, on_stop_signal, stopping);
    if (result >= 0)
        result = sd_event_add_signal(loop, NULL, SIGTERM, on_stop_signal, stopping);
    /* A private daemon's standard input is a pipe from profctl. The daemon stops when the pipe
     * closes, so that it never outlives profctl. */
    if (result >= 0 && config->is_private)
        result = sd_event_add_io(loop, NULL, STDIN_FILENO, EPOLLIN, on_parent_gone, stopping);
    if (result >= 0)
        result = sd_event_set_watchdog(loop, true);
    errno = -result;
    return result < 0 ? error_from_errno(error, "cannot start the event loop")
                      : g_steal_pointer(&loop);
}

/* Under profd.service, only systemd may create the state directory, which it does at each start. */
static bool needs_restart(const struct config *config, struct store *store)
{
    if (!store_usage(store).is_locked_out)
        return false;
    g_auto(GStrv) managed = g_strsplit(g_getenv("STATE_DIRECTORY") ?: "", ":", -1);
    g_autofree char *path = g_canonicalize_filename(config->state_dir, NULL);
    return g_strv_contains((const char *const *)managed, path);
}

static bool serve(sd_event *loop, struct blocking_pool *pool, const struct config *config,
                  int listen_fd, struct store *store, const bool *stopping, GError **error)
{
    struct daemon_facts facts = {config->state_dir, config->retention_ns,
                                 config->detail_retention_ns, clock_boot_ns(), 0};
    struct layers_options options = {config->is_private ? 0 : config->frequency_hz, config->no_bpf,
                                     all_runtimes, config->stalls && !config->is_private};
    scoped(layers) layers = layers_new(loop, pool, store, &options, error);
    if (!layers)
        return false;
    struct recorder *recorder = layers->recorder;
    struct server *server = server_new(loop, pool, listen_fd, recorder, layers->below.mark_clients,
                                       store, &facts, error);
    if (!server)
        return false;

    struct sampler_state sampler = recorder_state(recorder).sampler;
    if (sampler.why_no_bpf)
        log_line(LOG_WARNING, "stacks are cut at 64 KB and cost more: %s", sampler.why_no_bpf);
    else if (sampler.sweeps_flaw)
        log_line(LOG_WARNING, "history keeps %s: %s", sampler.has_sweeps ? "waits" : "no waits",
                 sampler.sweeps_flaw);
    log_line(LOG_INFO, "sampling %u CPUs at %u Hz", sampler.cpu_count, sampler.base_hz);
    sd_notify(false, "READY=1");

    int result = 0;
    while (!*stopping && result >= 0 && !needs_restart(config, store))
        result = sd_event_run(loop, UINT64_MAX);

    sd_notify(false, "STOPPING=1");
    server_free(server);
    if (!config->is_private)
        recorder_stop(recorder);
    if (!*stopping && needs_restart(config, store))
        return error_set(error, ERROR_RESTART, "exiting, so that systemd makes %s again",
                         config->state_dir);
    errno = -result;
    return result >= 0 || error_from_errno(error, "the event loop failed");
}

static bool run(int argc, char **argv, GError **error)
{
    scoped(config) config = config_load(argc, argv, error);
    if (!config || !rights_check(error))
        return false;
    log_set_threshold(g_getenv("PROFD_DEBUG") ? LOG_DEBUG
                      : config->is_private    ? LOG_WARNING
                                              : LOG_INFO);
    mallopt(M_MMAP_THRESHOLD, MAPPED_BLOCK_MIN_BYTES);
    /* All threads share one malloc arena. Queries run in pool threads, and an arena for each thread
     * would keep 2 MB more. */
    mallopt(M_ARENA_MAX, 1);
    raise_limit(RLIMIT_NOFILE);
    raise_limit(RLIMIT_MEMLOCK);
    if (!descriptor_limit_check(error))
        return false;
    spawn_prepare();

    bool stopping = false;
    g_autoptr(sd_event) loop = loop_new(config, &stopping, error);
    if (!loop)
        return false;
    scoped(blocking_pool) pool = blocking_pool_new(loop, error);
    if (!pool)
        return false;
    struct store_options options = {
        .directory = config->state_dir,
        .retention_ns = config->retention_ns,
        .detail_retention_ns = config->detail_retention_ns,
        .max_bytes = config->max_bytes,
        .cpu_count = sysconf(_SC_NPROCESSORS_ONLN),
        .frequency_hz = config->frequency_hz,
        .is_thinned = true,
    };
    scoped_fd int program_fd = open("/proc/self/exe", O_PATH | O_CLOEXEC);
    scoped(store) store = store_open(pool, &options, error);
    if (!store)
        return false;
    store_start_thinning(store, program_fd);
    scoped(listener) listener = listener_open(config->socket, error);
    return listener && serve(loop, pool, config, listener->fd, store, &stopping, error);
}

int main(int argc, char **argv)
{
    if (argc && strcmp(argv[0], REWRITER_NAME) == 0)
        return rewriter_main(argc, argv);
    setlocale(LC_CTYPE, "");
    g_autoptr(GError) error = NULL;
    if (run(argc, argv, &error))
        return EXIT_SUCCESS;
    log_line(LOG_ERR, "%s", error->message);
    if (g_error_matches(error, PROFD_ERROR, ERROR_RESTART))
        return EXIT_RESTART;
    return g_error_matches(error, PROFD_ERROR, ERROR_USAGE) ? EXIT_USAGE : EXIT_FAILURE;
}
