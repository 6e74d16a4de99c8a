#include "daemon/modules/workers/worker-pool.h"

#include "common/clock.h"
#include "daemon/os/log.h"

/* The first worker gets all system files. The others start with a small heap limit. When no worker
 * may take a file, the least recently used of those others is replaced. */
#define WORKERS_MAX 4
/* This much of the budget is left unused, so that a worker need not stop as soon as another
 * consumer grows. */
#define SPARE_BYTES (12u << 20)
/* A worker with no open file is stopped this long after its last request. */
#define IDLE_NS (30 * NS_PER_S)

struct worker_pool {
    const struct worker_role *role;
    struct memory_budget *budget;
    struct worker_pool_listener listener;
    struct worker workers[WORKERS_MAX];
};

#define FOR_EACH_WORKER(worker, pool)                                                     \
    for (__auto_type(worker) = (pool)->workers; (worker) < (pool)->workers + WORKERS_MAX; \
         (worker)++)

static size_t sum_limits(const struct worker_pool *pool)
{
    size_t bytes = 0;
    FOR_EACH_WORKER (worker, pool)
        bytes += worker->memory.limit_bytes;
    return bytes;
}

/* The most that the limits may add up to: one worker of the largest size, and the others small. */
static size_t room_bytes(const struct worker_pool *pool)
{
    size_t room = memory_budget_room(pool->budget, pool->role->consumer);
    return MIN(room - MIN(room, SPARE_BYTES), ((size_t)pool->role->sizes.largest_mib << 20) +
                                                  (WORKERS_MAX - 1) * WORKER_SMALL_BYTES);
}

/* The running worker that was used longest ago, other than `except`. NULL if there is none. */
static struct worker *find_oldest_running(struct worker_pool *pool, const struct worker *except)
{
    struct worker *oldest = NULL;
    FOR_EACH_WORKER (worker, pool)
        if (worker != except && worker_process_is_running(worker->process) &&
            (!oldest || worker->used_ns < oldest->used_ns))
            oldest = worker;
    return oldest;
}

void worker_stop(struct worker *worker)
{
    struct worker_pool *pool = worker->pool;
    worker_process_stop(worker->process);
    loaded_files_reset(&worker->loaded);
    worker->memory.limit_bytes = 0;
    memory_budget_hold(pool->budget, pool->role->consumer, sum_limits(pool));
}

/* Stops the worker and forgets what it was given, so that it may take files of any origin. */
static void reset_worker(struct worker *worker)
{
    struct worker_pool *pool = worker->pool;
    worker_stop(worker);
    worker->trust = (struct file_trust){0};
    worker->used_ns = 0;
    worker->memory =
        (struct worker_memory){&pool->role->sizes, .starts_small = worker != pool->workers};
}

static bool start_worker(struct worker *worker)
{
    struct worker_pool *pool = worker->pool;
    size_t room = room_bytes(pool);
    worker_memory_choose_limit(&worker->memory, room);
    for (struct worker *other;
         sum_limits(pool) > room && (other = find_oldest_running(pool, worker));)
        worker_stop(other);
    memory_budget_hold(pool->budget, pool->role->consumer, sum_limits(pool));

    g_autoptr(GError) error = NULL;
    if (worker_process_start(worker->process, worker->memory.limit_bytes, &error))
        return true;
    log_line(LOG_WARNING, "%s", error->message);
    worker_stop(worker);
    return false;
}

static struct worker *choose_worker(struct worker_pool *pool, struct file_trust trust)
{
    /* Prefers a worker whose `trust` this file does not change, so that the worker stays eligible
     * for as many other files as before. */
    FOR_EACH_WORKER (worker, pool)
        if (file_trust_equal(file_trust_merge(worker->trust, trust), worker->trust) &&
            file_trust_may_share(worker->trust, trust))
            return worker;
    FOR_EACH_WORKER (worker, pool)
        if (worker->used_ns && file_trust_may_share(worker->trust, trust))
            return worker;

    /* The first worker is never replaced, because its system libraries are slow to load again. */
    struct worker *oldest = pool->workers[0].used_ns ? &pool->workers[1] : &pool->workers[0];
    FOR_EACH_WORKER (worker, pool)
        if (worker != pool->workers && worker->used_ns < oldest->used_ns)
            oldest = worker;
    reset_worker(oldest);
    return oldest;
}

bool worker_admit(struct worker *worker, struct file_trust trust)
{
    if (!file_trust_may_share(worker->trust, trust))
        return false;
    worker->trust = file_trust_merge(worker->trust, trust);
    return true;
}

struct worker *worker_pool_acquire(struct worker_pool *pool, struct file_trust trust)
{
    if (!file_trust_may_share(trust, trust))
        return NULL;
    struct worker *worker = choose_worker(pool, trust);
    worker->used_ns = clock_boot_ns();
    bool is_ready = worker_admit(worker, trust) &&
                    (worker_process_is_running(worker->process) || start_worker(worker));
    return is_ready ? worker : NULL;
}

struct worker *worker_pool_find(struct worker_pool *pool, uint64_t module_id)
{
    FOR_EACH_WORKER (worker, pool)
        if (loaded_files_find(&worker->loaded, module_id))
            return worker;
    return NULL;
}

void worker_pool_close_file(struct worker_pool *pool, uint64_t module_id)
{
    FOR_EACH_WORKER (worker, pool)
        loaded_files_close(&worker->loaded, module_id);
}

struct worker *worker_pool_find_closing(struct worker_pool *pool)
{
    FOR_EACH_WORKER (worker, pool)
        if (worker->loaded.closing->len > 0)
            return worker;
    return NULL;
}

void worker_pool_set_priority(struct worker_pool *pool, bool is_low)
{
    FOR_EACH_WORKER (worker, pool)
        worker_process_set_priority(worker->process, is_low);
}

void worker_pool_sweep(struct worker_pool *pool, int64_t now_ns, const struct worker *busy)
{
    FOR_EACH_WORKER (worker, pool) {
        if (worker == busy || !worker->used_ns)
            continue;
        struct procfs_memory memory = worker_process_memory(worker->process);
        loaded_files_sweep(&worker->loaded, now_ns, memory.resident_bytes);
        if (g_hash_table_size(worker->loaded.by_id) == 0 && now_ns - worker->used_ns > IDLE_NS)
            reset_worker(worker);
        else if (worker_memory_shrink(&worker->memory, now_ns, memory.own_bytes))
            worker_stop(worker);
    }
}

void worker_pool_add_usage(const struct worker_pool *pool, struct symbolizer_usage *usage)
{
    FOR_EACH_WORKER (worker, pool) {
        usage->workers_cpu_ns += worker_process_cpu_ns(worker->process);
        usage->workers_memory_bytes += worker_process_memory(worker->process).resident_bytes;
    }
}

static bool on_reply(void *context, const Profd__WorkerReply *reply)
{
    const struct worker_pool_listener *listener = &((struct worker *)context)->pool->listener;
    return listener->replied(listener->context, reply);
}

static void on_failed(void *context, enum worker_failure failure)
{
    struct worker *worker = context;
    struct worker_pool *pool = worker->pool;
    enum memory_outlook outlook =
        failure == WORKER_LACKS_MEMORY
            ? worker_memory_note_exhausted(&worker->memory, room_bytes(pool))
            : MEMORY_RETRY_NOW;
    worker_stop(worker);
    pool->listener.failed(pool->listener.context, worker, failure, outlook);
}

static void reclaim(void *context, size_t allowed_bytes)
{
    struct worker_pool *pool = context;
    size_t least_bytes = (size_t)pool->role->sizes.least_mib << 20;
    for (struct worker *worker; sum_limits(pool) > MAX(allowed_bytes, least_bytes) &&
                                (worker = find_oldest_running(pool, NULL));) {
        worker_stop(worker);
        pool->listener.evicted(pool->listener.context, worker);
    }
}

struct worker_pool *worker_pool_new(sd_event *loop, const struct worker_program *program,
                                    const struct worker_role *role, struct memory_budget *budget,
                                    struct worker_pool_listener listener)
{
    struct worker_pool *pool = g_new(struct worker_pool, 1);
    *pool = (struct worker_pool){.role = role, .budget = budget, .listener = listener};
    FOR_EACH_WORKER (worker, pool) {
        struct worker_settings settings = {program,  role->name, role->cpu_limit_s,
                                           on_reply, on_failed,  worker};
        worker->pool = pool;
        worker->process = worker_process_new(loop, settings);
        loaded_files_init(&worker->loaded);
        reset_worker(worker);
    }
    memory_budget_join(budget, role->consumer, reclaim, pool);
    return pool;
}

void worker_pool_free(struct worker_pool *pool)
{
    memory_budget_join(pool->budget, pool->role->consumer, NULL, NULL);
    FOR_EACH_WORKER (worker, pool) {
        worker_process_free(worker->process);
        loaded_files_clear(&worker->loaded);
    }
    g_free(pool);
}
