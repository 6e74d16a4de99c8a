#include "daemon/history/store.h"

#include <inttypes.h>

#include "common/clock.h"
#include "daemon/history/backlog.h"
#include "daemon/history/rewriter.h"
#include "daemon/history/segment-writer.h"
#include "daemon/os/log.h"

/* An idle machine has only the heartbeat file to write. It is written only this often, because each
 * job wakes two threads. */
#define IDLE_WRITE_INTERVAL_NS (5 * NS_PER_S)

/* Writes are synced at every second flush. A sample is written within 2 s, which leaves the disk
 * a second of the five that a power cut may lose. */
#define SYNC_INTERVAL_US 1600000

struct task {
    const struct store_task_type *type; /* NULL for no task */
    void *data;
};

/* A rewrite that has ended, and that the archive has yet to hear of. */
struct outcome {
    struct rewrite *rewrite; /* NULL for none */
    int status;
};

/* One turn of a pool thread: a write, a task, upkeep, or several of these. */
struct job {
    struct archive *archive;
    struct outcome outcome;
    bool wants_rewrite;
    struct rewrite *rewrite; /* the result, or NULL */
    bool wants_sync;
    GArray *unsynced; /* the result: descriptors */
    struct segment_update *update;
    struct task task;
    int64_t task_cpu_ns;
};

struct store {
    struct blocking_pool *pool;
    struct archive *archive; /* belongs to `job`, while there is one */
    char *directory;         /* NULL if history is in memory only */
    int64_t detail_ns;
    struct segment_facts facts;

    struct rewriter *rewriter; /* NULL if history is not thinned */
    struct outcome outcome;
    bool is_unsynced; /* a job has been given bytes since the last sync began */
    bool is_syncing;
    int64_t sync_start_us; /* monotonic */

    struct segment_writer *writer; /* NULL between segments */
    int64_t until_ns;              /* of the last append */
    bool has_appended;

    struct backlog backlog;
    GQueue tasks; /* struct task */
    const struct job *job;
    int64_t job_start_us; /* monotonic */
    bool is_task_cancelled;
    int64_t written_until_ns; /* of the last update that a job was given */

    /* `usage` is a copy of the archive's after the last job. The store owns `usage.error`. */
    struct store_usage usage;
    char *stall_error; /* NULL unless a stall was reported and the backlog is not yet empty */
    uint64_t dropped_samples; /* since the backlog was last empty */
};

static const struct queue_type history_queue = {.max_threads = 1};
static const struct queue_type sync_queue = {.max_threads = 1};

static void copy_usage(struct store *store)
{
    g_free((char *)store->usage.error);
    store->usage = archive_usage(store->archive);
    store->usage.error = g_strdup(store->usage.error);
}

struct store *store_open(struct blocking_pool *pool, const struct store_options *options,
                         GError **error)
{
    struct archive *archive = archive_open(options, error);
    if (!archive)
        return NULL;
    struct store *store = g_new(struct store, 1);
    *store = (struct store){
        .pool = pool,
        .archive = archive,
        .directory = g_strdup(options->directory),
        .detail_ns = history_detail_ns(options),
        .facts = {archive_index(archive)->boot_id, options->cpu_count, options->frequency_hz,
                  false},
        .until_ns = archive_index(archive)->until_ns,
    };
    copy_usage(store);
    return store;
}

int store_stalled_s(const struct store *store)
{
    if (!store->job || !store->directory)
        return 0;
    int seconds = (int)((g_get_monotonic_time() - store->job_start_us) / G_USEC_PER_SEC);
    return seconds >= STORE_STALL_S ? seconds : 0;
}

/* Returns NULL unless the disk is stalled. Logs the start of a stall. */
static const char *describe_stall(struct store *store)
{
    int seconds = store_stalled_s(store);
    if (!seconds)
        return NULL;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s has not answered for %d s", store->directory, seconds);
    if (store->dropped_samples)
        g_string_append_printf(text, ", and %" PRIu64 " samples did not fit in memory",
                               store->dropped_samples);
    if (!store->stall_error)
        log_line(LOG_WARNING, "%s; keeping the newest history in memory until it does", text->str);
    g_free(store->stall_error);
    return store->stall_error = g_string_free(text, FALSE);
}

static void report_caught_up(struct store *store)
{
    if (store->stall_error && !store->usage.error)
        log_line(LOG_NOTICE, "history is reaching the disk again");
    if (store->dropped_samples)
        log_line(LOG_WARNING, "history lacks %" PRIu64 " samples, which the disk was too slow for",
                 store->dropped_samples);
    g_clear_pointer(&store->stall_error, g_free);
    store->dropped_samples = 0;
}

static void add_update(struct store *store, struct segment_update *update)
{
    backlog_add(&store->backlog, update);
    /* HISTORY_MEMORY_MAX_BYTES covers both the backlog and the segments that the archive holds in
     * memory. The backlog always gets at least half, which is enough for the largest segment. */
    uint64_t refused_bytes = MIN(store->usage.memory_bytes, HISTORY_MEMORY_MAX_BYTES / 2);
    store->dropped_samples +=
        backlog_limit(&store->backlog, HISTORY_MEMORY_MAX_BYTES - refused_bytes);
}

static void end_segment(struct store *store, const struct dictionary *dictionary)
{
    add_update(store, segment_writer_end(store->writer, dictionary));
    g_clear_pointer(&store->writer, segment_writer_free);
}

static void run_job(void *data)
{
    struct job *job = data;
    if (job->update)
        archive_write(job->archive, job->update);
    if (job->wants_sync)
        job->unsynced = archive_open_unsynced(job->archive);
    if (job->outcome.rewrite)
        archive_end_rewrite(job->archive, job->outcome.rewrite, job->outcome.status);
    if (job->wants_rewrite)
        job->rewrite = archive_begin_rewrite(job->archive);
    if (!job->task.type)
        return;
    int64_t start_ns = clock_thread_cpu_ns();
    job->task.type->run(job->archive, job->task.data);
    job->task_cpu_ns = clock_thread_cpu_ns() - start_ns;
}

static void free_job(void *data)
{
    struct job *job = data;
    segment_update_free(job->update);
    g_free(job);
}

static void finish_job(void *context, void *data);

static bool is_sync_due(const struct store *store)
{
    return store->is_unsynced && !store->is_syncing &&
           g_get_monotonic_time() - store->sync_start_us >= SYNC_INTERVAL_US;
}

/* Hands the archive to a pool thread, unless a job is running or there is nothing to do. */
static void start_job(struct store *store)
{
    static const struct job_type type = {
        .run = run_job, .finish = finish_job, .free = free_job, .queue = &history_queue};
    if (store->job ||
        (!store->backlog.updates.length && !store->tasks.length && !store->outcome.rewrite))
        return;
    struct job *job = g_new(struct job, 1);
    *job = (struct job){.archive = store->archive, .update = backlog_take(&store->backlog)};
    if (job->update) {
        store->written_until_ns = job->update->label.until_ns;
        store->is_unsynced |= store->directory && (job->update->frames->len || store->usage.error);
    }
    job->wants_sync = is_sync_due(store);
    store->is_unsynced &= !job->wants_sync;
    job->outcome = store->outcome;
    store->outcome.rewrite = NULL;
    job->wants_rewrite = store->rewriter && rewriter_is_ready(store->rewriter);
    /* A task runs in the same job as the backlog's last write. If it waited for a job with no
     * write, a slow disk could starve it. */
    if (!store->backlog.updates.length && store->tasks.length) {
        g_autofree struct task *task = g_queue_pop_head(&store->tasks);
        job->task = *task;
    }
    archive_index(store->archive)->epoch_ns = clock_epoch_ns();
    store->job = job;
    store->job_start_us = g_get_monotonic_time();
    store->is_task_cancelled = false;
    blocking_pool_start(store->pool, (uintptr_t)store, &type, job, store);
}

static void finish_sync(void *context, void *)
{
    ((struct store *)context)->is_syncing = false;
}

/* A sync can take seconds on a busy disk, so writes and queries do not wait for it. Takes ownership
 * of `fds`. */
static void start_sync(struct store *store, GArray *fds)
{
    static const struct job_type type = {(void (*)(void *))archive_sync, finish_sync,
                                         (void (*)(void *))g_array_unref, .queue = &sync_queue};
    store->sync_start_us = store->job_start_us;
    store->is_syncing = true;
    blocking_pool_start(store->pool, (uintptr_t)store, &type, fds, store);
}

static void on_rewritten(void *context, struct rewrite *rewrite, int status)
{
    struct store *store = context;
    store->outcome = (struct outcome){rewrite, status};
    start_job(store);
}

void store_start_thinning(struct store *store, int program_fd)
{
    if (store->directory)
        store->rewriter =
            rewriter_new(store->pool, store->directory, program_fd, on_rewritten, store);
}

static void finish_job(void *context, void *data)
{
    struct store *store = context;
    const struct job *job = data;
    bool has_task = job->task.type && !store->is_task_cancelled;
    store->job = NULL;
    copy_usage(store);
    if (!store->backlog.updates.length)
        report_caught_up(store);
    const struct segment *broken = archive_broken_segment(store->archive);
    if (broken && store->writer &&
        broken->label.since_ns == segment_writer_label(store->writer)->since_ns)
        end_segment(store, NULL);

    if (job->unsynced)
        start_sync(store, job->unsynced);
    if (job->rewrite && store->rewriter)
        rewriter_start(store->rewriter, job->rewrite);
    else if (job->rewrite)
        on_rewritten(store, job->rewrite, EINTR);
    if (has_task)
        job->task.type->finish(job->task.data, job->task_cpu_ns);
    start_job(store);
}

void store_submit(struct store *store, const struct store_task_type *type, void *data)
{
    g_queue_push_tail(&store->tasks, g_memdup2(&(struct task){type, data}, sizeof(struct task)));
    start_job(store);
}

void store_cancel(struct store *store, void *data)
{
    if (store->job && store->job->task.data == data)
        store->is_task_cancelled = true;
    for (guint left = store->tasks.length; left > 0; left--) {
        struct task *task = g_queue_pop_head(&store->tasks);
        if (task->data == data)
            g_free(task);
        else
            g_queue_push_tail(&store->tasks, task);
    }
}

/* Returns the start of a new segment, which is the end of the previous one. The first segment
 * starts when the store was opened, or at its first CPU sample if that is earlier. */
static int64_t find_start_ns(const struct store *store, const struct batch *batch, int64_t until_ns)
{
    int64_t start_ns = store->until_ns;
    if (store->has_appended)
        return start_ns;
    for (guint i = 0; i < batch->samples->len; i++) {
        const struct sample *sample = &g_array_index(batch->samples, struct sample, i);
        if (!(sample->flags & SAMPLE_OFF_CPU))
            start_ns = MIN(start_ns, sample->time_ns);
    }
    return MIN(start_ns, until_ns);
}

/* With a small size limit or retention time, the store ends a segment before the recorder would.
 * While locations lack names, the segment may grow twice as large, because names cannot be added
 * after its end. */
static bool segment_is_full(struct store *store)
{
    const struct segment_label *label = segment_writer_label(store->writer);
    struct store_usage usage = store_usage(store);
    uint64_t limit_bytes =
        usage.error ? MIN(usage.max_bytes, HISTORY_MEMORY_MAX_BYTES) : usage.max_bytes;
    int shares = store_unnamed(store) ? 2 : 1;
    return segment_writer_bytes(store->writer) >= limit_bytes / SEGMENTS_PER_LIMIT * shares ||
           label->until_ns - label->since_ns >=
               MAX(store->detail_ns / SEGMENTS_PER_LIMIT, NS_PER_S) * shares;
}

void store_note_waits(struct store *store)
{
    store->facts.has_waits = true;
}

void store_append(struct store *store, const struct dictionary *dictionary, const struct batch *all,
                  int64_t until_ns)
{
    scoped(batch) batch = batch_new();
    batch_append_kinds(batch, all, SAMPLES_OF_CPU | SAMPLES_OF_SWEPT_WAITS);
    if (!store->writer)
        store->writer = segment_writer_new(&store->facts, find_start_ns(store, batch, until_ns));
    add_update(store, segment_writer_append(store->writer, dictionary, batch, until_ns));
    store->until_ns = segment_writer_label(store->writer)->until_ns;
    store->has_appended = true;
    if (segment_is_full(store) ||
        (!store_unnamed(store) && segment_writer_has_old_host_name(store->writer)))
        end_segment(store, dictionary);

    /* After an error, each write is also an attempt to use the disk again. */
    if (store->backlog.bytes || store->usage.error || is_sync_due(store) ||
        store->until_ns - store->written_until_ns >= IDLE_WRITE_INTERVAL_NS)
        start_job(store);
}

void store_end_segment(struct store *store, const struct dictionary *dictionary)
{
    /* An empty segment stays open, so that an idle machine creates no files. */
    if (!store->writer || segment_writer_is_empty(store->writer))
        return;
    end_segment(store, dictionary);
    start_job(store);
}

struct archive *store_wait(struct store *store)
{
    start_job(store);
    while (!blocking_pool_drain(store->pool, &history_queue, (uintptr_t)store, 1000))
        describe_stall(store);
    while (store->is_syncing)
        blocking_pool_drain(store->pool, &sync_queue, (uintptr_t)store, 1000);
    archive_index(store->archive)->epoch_ns = clock_epoch_ns();
    return store->archive;
}

void store_free(struct store *store)
{
    if (!store)
        return;
    g_clear_pointer(&store->rewriter, rewriter_free);
    if (store->writer)
        end_segment(store, NULL);
    archive_free(store_wait(store));
    g_free((char *)store->usage.error);
    g_free(store->directory);
    g_free(store);
}

struct store_usage store_usage(struct store *store)
{
    struct store_usage usage = store->usage;
    usage.memory_bytes += store->backlog.bytes;
    if (store->job && store->job->update)
        usage.memory_bytes += store->job->update->frames->len;
    usage.error = describe_stall(store) ?: usage.error;
    if (store->rewriter) {
        usage.thinning_error = rewriter_error(store->rewriter);
        usage.thinning_cpu_ns = rewriter_cpu_ns(store->rewriter);
    }
    return usage;
}

uint32_t store_unnamed(const struct store *store)
{
    return store->writer ? segment_writer_unnamed(store->writer) : 0;
}
