#include "client/names/downloads.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "client/present/format.h"
#include "common/clock.h"

#define CACHE_VARIABLE "DEBUGINFOD_CACHE_PATH"
/* The fetcher inherits the lock file as this descriptor. */
#define LOCK_FD 3

struct downloads {
    char *urls;
    struct cache_folder *cache;
    struct waiter *waiter;
    int64_t allowance_ns;
    bool is_stopped;
    /* Both are by key_of(). */
    GHashTable *paths;
    GHashTable *failures; /* GError */

    GPid pid; /* of the fetcher, or 0 */
    int socket_fd;
    /* A fetcher that is left behind holds a lock on this file, through its copy of the descriptor.
     */
    int lock_fd;
    char *running_key; /* NULL while the fetcher is idle */
    char *running_title;
    struct fetch_report latest;
};

G_DEFINE_QUARK(profd_downloads_error, downloads_error)

struct downloads *downloads_new(const char *urls, struct cache_folder *cache, struct waiter *waiter)
{
    struct downloads *downloads = g_new0(struct downloads, 1);
    downloads->urls = g_strdup(urls);
    downloads->cache = cache;
    downloads->waiter = waiter;
    downloads->paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    downloads->failures =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_error_free);
    downloads->socket_fd = downloads->lock_fd = -1;
    return downloads;
}

static void kill_fetcher(struct downloads *downloads)
{
    /* After `source --asm` has given up root, it may not kill. An idle fetcher then ends by
     * itself. */
    if (downloads->pid && kill(downloads->pid, SIGKILL) == 0)
        waitpid(downloads->pid, NULL, 0);
    downloads->pid = 0;
    fd_close(&downloads->socket_fd);
    g_clear_pointer(&downloads->running_key, g_free);
}

void downloads_free(struct downloads *downloads)
{
    /* Without the lock, each later command would leave one more fetcher behind. */
    if (!downloads->running_key || flock(downloads->lock_fd, LOCK_EX | LOCK_NB) != 0)
        kill_fetcher(downloads);
    fd_close(&downloads->socket_fd);
    fd_close(&downloads->lock_fd);
    g_free(downloads->running_key);
    g_free(downloads->running_title);
    g_hash_table_unref(downloads->failures);
    g_hash_table_unref(downloads->paths);
    g_free(downloads->urls);
    g_free(downloads);
}

void downloads_allow(struct downloads *downloads, int64_t wait_ns)
{
    downloads->allowance_ns = wait_ns;
}

void downloads_forget_failures(struct downloads *downloads)
{
    g_hash_table_remove_all(downloads->failures);
}

static char *key_of(const struct download *wanted)
{
    return g_strdup_printf("download %s %d %s %s", g_getenv(CACHE_VARIABLE) ?: "", wanted->kind,
                           wanted->build_id, wanted->source_path ?: "");
}

/* The layout of the library's cache is not documented, so a link in ours leads to each file. */
char *downloads_find(struct downloads *downloads, const struct download *wanted)
{
    g_autofree char *key = key_of(wanted);
    g_autofree char *link = cache_folder_path(downloads->cache, key);
    g_autofree char *path = g_strdup(g_hash_table_lookup(downloads->paths, key));
    if (!path && link)
        path = g_file_read_link(link, NULL);
    return path && access(path, R_OK) == 0 ? g_steal_pointer(&path) : NULL;
}

void downloads_discard(struct downloads *downloads, const struct download *wanted)
{
    g_autofree char *path = downloads_find(downloads, wanted);
    if (path)
        unlink(path);
    g_hash_table_insert(downloads->failures, key_of(wanted),
                        g_error_new_literal(DOWNLOADS_ERROR, DOWNLOAD_STOPPED, "discarded"));
}

static bool is_one_left_behind(struct downloads *downloads)
{
    g_autofree char *key = g_strconcat("lock ", downloads->urls, NULL);
    g_autofree char *path = cache_folder_path(downloads->cache, key);
    if (path && downloads->lock_fd < 0)
        downloads->lock_fd = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    if (flock(downloads->lock_fd, LOCK_SH | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    flock(downloads->lock_fd, LOCK_UN);
    return false;
}

static bool start_fetcher(struct downloads *downloads, GError **error)
{
    int pair[2] = {-1, -1};
    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair);
    scoped_fd int theirs = pair[1];
    downloads->socket_fd = pair[0];

    g_auto(GStrv) environment =
        g_environ_setenv(cache_environment(), "DEBUGINFOD_URLS", downloads->urls, TRUE);
    if (*(g_getenv(CACHE_VARIABLE) ?: "")) {
        g_autofree char *absolute = g_canonicalize_filename(g_getenv(CACHE_VARIABLE), NULL);
        environment = g_environ_setenv(environment, CACHE_VARIABLE, absolute, TRUE);
    }
    g_autoptr(GError) cause = NULL;
    if (g_spawn_async_with_pipes_and_fds(
            NULL, (const char *const[]){"/proc/self/exe", FETCHER_NAME, NULL},
            (const char *const *)environment,
            G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_FILE_AND_ARGV_ZERO | G_SPAWN_STDOUT_TO_DEV_NULL |
                G_SPAWN_STDERR_TO_DEV_NULL,
            NULL, NULL, theirs, -1, -1, &downloads->lock_fd, &(int){LOCK_FD},
            downloads->lock_fd >= 0, &downloads->pid, NULL, NULL, NULL, &cause))
        return true;
    kill_fetcher(downloads);
    g_set_error(error, DOWNLOADS_ERROR, DOWNLOAD_FAILED, "cannot download: %s", cause->message);
    return false;
}

static bool start(struct downloads *downloads, const struct download *wanted, GError **error)
{
    if (is_one_left_behind(downloads)) {
        g_set_error_literal(error, DOWNLOADS_ERROR, DOWNLOAD_UNFINISHED,
                            "a download that an earlier command began is still under way, so no "
                            "other starts");
        return false;
    }
    if (!downloads->pid && !start_fetcher(downloads, error))
        return false;
    struct fetch_request request = {.kind = wanted->kind};
    g_strlcpy(request.build_id, wanted->build_id, sizeof request.build_id);
    g_strlcpy(request.source_path, wanted->source_path ?: "", sizeof request.source_path);
    send(downloads->socket_fd, &request, sizeof request, MSG_NOSIGNAL);
    downloads->running_key = key_of(wanted);
    g_free(downloads->running_title);
    downloads->running_title = g_strdup(wanted->title);
    downloads->latest = (struct fetch_report){0};
    return true;
}

static GError *error_of(int failure)
{
    if (failure == ENOENT)
        return g_error_new_literal(DOWNLOADS_ERROR, DOWNLOAD_MISSING, "no server has it");
    if (failure == ELIBACC)
        return g_error_new_literal(DOWNLOADS_ERROR, DOWNLOAD_FAILED,
                                   "cannot download debug files: install libdebuginfod");
    return g_error_new(DOWNLOADS_ERROR, DOWNLOAD_FAILED,
                       "cannot download from the debuginfod servers: %s",
                       g_strerror(failure == ETIME ? ETIMEDOUT : failure));
}

static void finish(struct downloads *downloads, int failure)
{
    char *key = g_steal_pointer(&downloads->running_key);
    if (failure) {
        g_hash_table_insert(downloads->failures, key, error_of(failure));
        return;
    }
    g_autofree char *link = cache_folder_path(downloads->cache, key);
    if (link && (unlink(link) == 0 || errno == ENOENT))
        (void)!symlink(downloads->latest.path, link);
    g_hash_table_insert(downloads->paths, key, g_strdup(downloads->latest.path));
}

static struct short_text describe_progress(const struct fetch_report *report)
{
    struct short_text progress = {"no answer yet"};
    if (report->bytes)
        g_snprintf(progress.text, sizeof progress.text, "%.20s%s%.20s",
                   format_size(report->bytes).text, report->total_bytes ? " of " : "",
                   report->total_bytes ? format_size(report->total_bytes).text : "");
    return progress;
}

/* Waits for the running download to end. Ctrl-C stops this and every later download, and nothing
 * else. */
static bool await_running(struct downloads *downloads, GError **error)
{
    struct waiter *waiter = downloads->waiter;
    int64_t deadline_ns = clock_boot_ns() + downloads->allowance_ns;
    do {
        waiter_describe(waiter, "Downloading %.100s: %s", downloads->running_title,
                        describe_progress(&downloads->latest).text);
        if (!waiter_wait(waiter, downloads->socket_fd, deadline_ns))
            break;
        if (recv(downloads->socket_fd, &downloads->latest, sizeof downloads->latest, 0) <= 0) {
            finish(downloads, ETIMEDOUT);
            kill_fetcher(downloads);
        } else if (downloads->latest.is_final) {
            finish(downloads, downloads->latest.failure);
        }
    } while (downloads->running_key);
    downloads->allowance_ns = MAX(deadline_ns - clock_boot_ns(), 0);
    if (!downloads->running_key)
        return true;

    if (waiter->signal) {
        kill_fetcher(downloads);
        downloads->is_stopped = true;
        g_set_error_literal(error, DOWNLOADS_ERROR, DOWNLOAD_STOPPED, "stopped");
    } else if (downloads->latest.bytes) {
        g_set_error(error, DOWNLOADS_ERROR, DOWNLOAD_UNFINISHED, "%s is still downloading (%s)",
                    downloads->running_title, describe_progress(&downloads->latest).text);
    } else {
        g_set_error(error, DOWNLOADS_ERROR, DOWNLOAD_UNFINISHED,
                    "the debuginfod servers have not yet answered about %s",
                    downloads->running_title);
    }
    return false;
}

bool downloads_get(struct downloads *downloads, const struct download *wanted, uint64_t *bytes,
                   GError **error)
{
    g_autofree char *key = key_of(wanted);
    bool has_started = false;
    for (;;) {
        g_autofree char *path = downloads_find(downloads, wanted);
        const GError *failure = g_hash_table_lookup(downloads->failures, key);
        struct stat status;
        if (path && stat(path, &status) == 0) {
            *bytes = status.st_size;
            return true;
        }
        if (failure)
            g_propagate_error(error, g_error_copy(failure));
        else if (downloads->is_stopped || (has_started && !downloads->running_key))
            g_set_error_literal(error, DOWNLOADS_ERROR, DOWNLOAD_STOPPED, "stopped");
        else if (downloads->running_key ? await_running(downloads, error)
                                        : (has_started = start(downloads, wanted, error)))
            continue;
        return false;
    }
}
