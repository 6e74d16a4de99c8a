#include "daemon/os/process-source.h"

#include "daemon/os/blocking-pool.h"
#include "daemon/os/cgroup-paths.h"

#define READ_LIMIT_S 2

struct source {
    struct blocking_pool *pool;
    struct cgroup_paths *cgroups[CGROUP_VERSIONS];
};

struct origin_task {
    uint32_t pid;
    uint32_t nesting;
    bool is_found;
    struct procfs_origin origin;
    struct procfs_host_name host;
};

static void run_read_origin(void *data)
{
    struct origin_task *task = data;
    task->host = procfs_read_host_name(task->pid);
    task->is_found = procfs_read_origin(task->pid, task->nesting, &task->origin);
}

/* Returns false if the process has ended. A read that is abandoned leaves `has_origin` false. */
static bool read_origin(struct blocking_pool *pool, struct process_snapshot *snapshot)
{
    static const struct job_type type = {.run = run_read_origin, .free = g_free};
    const struct procfs_status *status = &snapshot->status;
    g_autofree struct origin_task *task = g_new(struct origin_task, 1);
    *task = (struct origin_task){.pid = status->pid, .nesting = status->nesting};
    if (status->has_memory || status->is_exiting)
        task = blocking_pool_call(pool, status->real_uid, &type, task);
    else
        run_read_origin(task); /* a kernel thread, which no user can block */
    if (!task)
        return true;
    snapshot->origin = task->origin;
    snapshot->host = task->host;
    snapshot->has_origin = task->is_found;
    return task->is_found;
}

/* An exec sets the new name before the new uids, and reading the origin waits for the exec to end.
 * So the uids are read again afterwards, or a setuid program could pass for its caller's. */
static bool reread_owner(struct procfs_status *status)
{
    struct procfs_status later;
    if (!procfs_read_status(status->pid, &later))
        return false;
    status->real_uid = later.real_uid;
    status->effective_uid = later.effective_uid;
    status->saved_uid = later.saved_uid;
    return true;
}

static bool read_snapshot(struct blocking_pool *pool, uint32_t pid, enum snapshot_parts parts,
                          struct process_snapshot *snapshot)
{
    *snapshot = (struct process_snapshot){0};
    /* /proc also has a folder for each thread, and a PID may have been reused for a thread. */
    if (!procfs_read_status(pid, &snapshot->status) || snapshot->status.pid != pid)
        return false;
    if (parts & SNAPSHOT_ORIGIN &&
        !(read_origin(pool, snapshot) && reread_owner(&snapshot->status)))
        return false;
    snapshot->dumpable = procfs_read_dumpable(&snapshot->status);
    procfs_read_cgroups(pid, snapshot->cgroups);
    if (parts & SNAPSHOT_THREADS)
        snapshot->threads = procfs_read_threads(pid);
    return true;
}

static GArray *read_all_snapshots(struct blocking_pool *pool)
{
    g_autoptr(GArray) pids = procfs_list_processes();
    GArray *all = g_array_sized_new(FALSE, FALSE, sizeof(struct process_snapshot), pids->len);
    g_array_set_clear_func(all, (GDestroyNotify)process_snapshot_clear);
    for (size_t i = 0; i < pids->len; i++) {
        struct process_snapshot snapshot;
        if (read_snapshot(pool, g_array_index(pids, uint32_t, i),
                          SNAPSHOT_THREADS | SNAPSHOT_ORIGIN, &snapshot))
            g_array_append_val(all, snapshot);
        else
            process_snapshot_clear(&snapshot);
    }
    return all;
}

static bool read_one(void *context, uint32_t pid, enum snapshot_parts parts,
                     struct process_snapshot *snapshot)
{
    return read_snapshot(((struct source *)context)->pool, pid, parts, snapshot);
}

static GArray *read_all(void *context)
{
    return read_all_snapshots(((struct source *)context)->pool);
}

/* The job data of each background read. */
struct read_task {
    struct blocking_pool *pool;
    struct process_query query;
    GArray *result;
};

static void finish_read(void *context, void *data)
{
    struct background_read *read = context;
    struct read_task *task = data;
    read->done(read, task ? g_steal_pointer(&task->result) : NULL);
}

static void read_task_free(void *data)
{
    struct read_task *task = data;
    g_clear_pointer(&task->result, g_array_unref);
    g_free(task);
}

static void run_read_all(void *data)
{
    struct read_task *task = data;
    task->result = read_all_snapshots(task->pool);
}

static void start_read_all(void *context, struct background_read *read)
{
    static const struct queue_type queue = {.max_threads = 1};
    static const struct job_type type = {
        .run = run_read_all, .finish = finish_read, .free = read_task_free, .queue = &queue};
    struct source *source = context;
    struct read_task task = {.pool = source->pool};
    blocking_pool_start(source->pool, 0, &type, g_memdup2(&task, sizeof task), read);
}

/* Discards the result if the PID belongs to a newer process. If the process has merely ended, the
 * result is still wanted. */
static void discard_if_reused(struct read_task *task)
{
    struct procfs_origin origin;
    if (procfs_read_origin(task->query.pid, 0, &origin) &&
        origin.start_ns >= task->query.started_before_ns)
        g_array_set_size(task->result, 0);
}

static void run_read_maps(void *data)
{
    struct read_task *task = data;
    task->result = procfs_read_executable_mappings(task->query.pid, task->query.tid);
    discard_if_reused(task);
}

static void start_read_maps(void *context, const struct process_query *query,
                            struct background_read *read)
{
    static const struct queue_type queue = {.max_threads = 4};
    static const struct job_type type = {run_read_maps, finish_read, read_task_free, READ_LIMIT_S,
                                         &queue};
    struct source *source = context;
    struct read_task task = {.query = *query};
    blocking_pool_start(source->pool, query->uid, &type, g_memdup2(&task, sizeof task), read);
}

static void run_read_label(void *data)
{
    struct read_task *task = data;
    struct procfs_label label;
    task->result = g_array_new(FALSE, FALSE, sizeof label);
    if (procfs_read_label(task->query.pid, &label))
        g_array_append_val(task->result, label);
    if (label.program[0] || label.role)
        discard_if_reused(task);
}

static void start_read_label(void *context, const struct process_query *query,
                             struct background_read *read)
{
    /* These reads have threads of their own, so that stuck ones cost nothing but labels. */
    static const struct queue_type queue = {.max_threads = 2, .max_threads_in_all = 16};
    static const struct job_type type = {run_read_label, finish_read, read_task_free, READ_LIMIT_S,
                                         &queue};
    struct source *source = context;
    struct read_task task = {.query = *query};
    blocking_pool_start(source->pool, query->uid, &type, g_memdup2(&task, sizeof task), read);
}

static GRefString *find_cgroup(void *context, enum cgroup_version version, uint64_t id)
{
    return cgroup_paths_find(((struct source *)context)->cgroups[version], id);
}

static void source_free(void *context)
{
    struct source *source = context;
    cgroup_paths_free(source->cgroups[CGROUP_V1]);
    cgroup_paths_free(source->cgroups[CGROUP_V2]);
    g_free(source);
}

struct process_source process_source_new(struct blocking_pool *pool)
{
    struct source *source = g_new(struct source, 1);
    *source = (struct source){pool, {cgroup_paths_new(CGROUP_V1), cgroup_paths_new(CGROUP_V2)}};
    return (struct process_source){
        .read = read_one,
        .read_all = read_all,
        .start_read_all = start_read_all,
        .start_read_maps = start_read_maps,
        .start_read_label = start_read_label,
        .find_cgroup = find_cgroup,
        .free = source_free,
        .context = source,
    };
}
