#include "daemon/runtimes/jit/jit-workers.h"

#include "common/clock.h"
#include "daemon/modules/file-id.h"
#include "daemon/modules/workers/worker-process.h"
#include "daemon/os/log.h"

#define IDLE_MAX_NS (60 * NS_PER_S)
#define CPU_LIMIT_S 1
/*
 * Starting a worker takes a few milliseconds, so starts are rate-limited. A user may start
 * JIT_WORKERS_MAX at once, and then one each START_INTERVAL_NS. A process that has used less than
 * BUSY_CPU_NS lately gets only the first half of that burst.
 */
#define START_INTERVAL_NS (500 * NS_PER_MS)
#define BUSY_CPU_NS (100 * NS_PER_MS)

struct jit_worker {
    struct jit_workers *pool;
    struct worker_process *process; /* created on first use, and kept */
    struct jit_client *client;      /* NULL while the slot is free */
    uint32_t pid;
    struct blocking_job *opening;
    int memory_fd; /* until the first request has taken it */
    bool awaits_reply;
    int64_t used_ns;
    uint64_t cpu_ns; /* at the last reply */
};

struct jit_workers {
    struct module_services services;
    struct jit_worker slots[JIT_WORKERS_MAX];
    size_t count;
    GHashTable *starts; /* by uid: an int64_t, the time up to which the user's starts are booked */
    uint32_t killed;
};

static void set_count(struct jit_workers *workers, size_t count)
{
    workers->count = count;
    memory_budget_hold(workers->services.budget, MEMORY_JIT_WORKERS, count * JIT_WORKER_BYTES);
}

void jit_client_release(struct jit_client *client)
{
    struct jit_worker *worker = g_steal_pointer(&client->worker);
    if (!worker)
        return;
    g_clear_pointer(&worker->opening, blocking_job_cancel);
    worker_process_stop(worker->process);
    fd_close(&worker->memory_fd);
    worker->client = NULL;
    worker->awaits_reply = false;
    set_count(worker->pool, worker->pool->count - 1);
}

static void end(struct jit_worker *worker, enum worker_end reason)
{
    struct jit_client *client = worker->client;
    jit_client_release(client);
    client->type->ended(client, reason);
}

static bool on_reply(void *context, const Profd__WorkerReply *reply)
{
    struct jit_worker *worker = context;
    uint64_t before_ns = worker->cpu_ns;
    worker->cpu_ns = worker_process_cpu_ns(worker->process);
    worker->awaits_reply = false;
    struct jit_client *client = worker->client;
    if (!reply->jit ||
        !client->type->replied(client, reply->jit, (int64_t)(worker->cpu_ns - before_ns)))
        return false;
    if (reply->jit->has_ended && worker->client)
        end(worker, WORKER_END_NO_PROCESS);
    return true;
}

static void on_failure(void *context, enum worker_failure failure)
{
    struct jit_worker *worker = context;
    log_line(LOG_NOTICE, "the worker for process %u %s", worker->pid, worker_failure_verb(failure));
    worker->pool->killed++;
    if (worker->client)
        end(worker, WORKER_END_FAILED);
}

static void on_opened(void *context, void *data)
{
    struct jit_worker *worker = context;
    struct memory_file *file = data;
    worker->opening = NULL;
    g_autoptr(GError) error = NULL;
    if (file && file->fd < 0) {
        end(worker, file->is_forbidden ? WORKER_END_FORBIDDEN : WORKER_END_NO_PROCESS);
    } else if (!file || !worker_process_start(worker->process, JIT_WORKER_BYTES, &error)) {
        if (error)
            log_line(LOG_WARNING, "%s", error->message);
        end(worker, WORKER_END_FAILED);
    } else {
        worker->memory_fd = g_steal_fd(&file->fd);
        worker->client->type->started(worker->client, file->file_id);
    }
}

static const struct job_type open_job = MEMORY_FILE_JOB(on_opened);

static size_t count_of_user(const struct jit_workers *workers, uint32_t uid)
{
    size_t count = 0;
    for (size_t i = 0; i < JIT_WORKERS_MAX; i++)
        count += workers->slots[i].client && workers->slots[i].client->uid == uid;
    return count;
}

/* The worker of the least busy process of the user who has the most. `uid` counts as having one
 * more, and loses a tie. */
static struct jit_worker *least_deserving(struct jit_workers *workers, uint32_t uid)
{
    struct jit_worker *least = NULL;
    size_t most = 0;
    for (struct jit_worker *each = workers->slots; each < workers->slots + JIT_WORKERS_MAX;
         each++) {
        if (!each->client)
            continue;
        size_t share =
            2 * count_of_user(workers, each->client->uid) + (each->client->uid == uid) * 3;
        if (!least || share > most ||
            (share == most && each->client->recent_cpu_ns < least->client->recent_cpu_ns)) {
            least = each;
            most = share;
        }
    }
    return least;
}

static bool make_room(struct jit_workers *workers, const struct jit_client *client)
{
    size_t room = memory_budget_room(workers->services.budget, MEMORY_JIT_WORKERS);
    if (workers->count < MIN(room / JIT_WORKER_BYTES, JIT_WORKERS_MAX))
        return true;
    struct jit_worker *victim = least_deserving(workers, client->uid);
    /* The margin keeps two equally busy processes from taking the worker from each other. */
    if (!victim ||
        (count_of_user(workers, victim->client->uid) <= count_of_user(workers, client->uid) + 1 &&
         victim->client->recent_cpu_ns >= client->recent_cpu_ns / 2))
        return false;
    end(victim, WORKER_END_DISMISSED);
    return true;
}

static int64_t *booking_of(struct jit_workers *workers, uint32_t uid)
{
    int64_t *booked_ns = g_hash_table_lookup(workers->starts, GUINT_TO_POINTER(uid));
    if (!booked_ns)
        g_hash_table_insert(workers->starts, GUINT_TO_POINTER(uid), booked_ns = g_new0(int64_t, 1));
    return booked_ns;
}

bool jit_workers_acquire(struct jit_workers *workers, struct jit_client *client,
                         const struct identity *identity)
{
    int64_t now_ns = clock_boot_ns();
    int64_t *booked_ns = booking_of(workers, client->uid);
    int64_t burst = JIT_WORKERS_MAX / (client->recent_cpu_ns < BUSY_CPU_NS ? 2 : 1);
    if (*booked_ns > now_ns + (burst - 1) * START_INTERVAL_NS || !make_room(workers, client))
        return false;
    *booked_ns = MAX(*booked_ns, now_ns) + START_INTERVAL_NS;

    struct jit_worker *worker = workers->slots;
    while (worker->client)
        worker++;
    struct worker_settings settings = {
        workers->services.program, WORKER_ROLE_JIT, CPU_LIMIT_S, on_reply, on_failure, worker};
    worker->process = worker->process ?: worker_process_new(workers->services.loop, settings);
    worker->client = client;
    worker->pid = identity->pid;
    worker->used_ns = now_ns;
    worker->cpu_ns = worker_process_cpu_ns(worker->process);
    worker->opening = blocking_pool_start(workers->services.pool, file_id_mix(3, client->uid),
                                          &open_job, memory_file_new(identity), worker);
    client->worker = worker;
    set_count(workers, workers->count + 1);
    return true;
}

bool jit_client_can_send(const struct jit_client *client)
{
    return client->worker && !client->worker->opening && !client->worker->awaits_reply;
}

void jit_client_send(struct jit_client *client, const Profd__JitRequest *jit)
{
    struct jit_worker *worker = client->worker;
    Profd__WorkerRequest request = PROFD__WORKER_REQUEST__INIT;
    request.jit = (Profd__JitRequest *)jit;
    worker_process_send(worker->process, &request, worker->memory_fd);
    fd_close(&worker->memory_fd);
    worker->awaits_reply = true;
    worker->used_ns = clock_boot_ns();
}

static void reclaim(void *context, size_t room_bytes)
{
    struct jit_workers *workers = context;
    while (workers->count * JIT_WORKER_BYTES > room_bytes)
        end(least_deserving(workers, UID_UNKNOWN), WORKER_END_DISMISSED);
}

struct jit_workers *jit_workers_new(const struct module_services *services)
{
    struct jit_workers *workers = g_new0(struct jit_workers, 1);
    workers->services = *services;
    for (size_t i = 0; i < JIT_WORKERS_MAX; i++)
        workers->slots[i] = (struct jit_worker){.pool = workers, .memory_fd = -1};
    workers->starts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    memory_budget_join(services->budget, MEMORY_JIT_WORKERS, reclaim, workers);
    return workers;
}

void jit_workers_free(struct jit_workers *workers)
{
    memory_budget_join(workers->services.budget, MEMORY_JIT_WORKERS, NULL, NULL);
    for (size_t i = 0; i < JIT_WORKERS_MAX; i++)
        g_clear_pointer(&workers->slots[i].process, worker_process_free);
    g_hash_table_unref(workers->starts);
    g_free(workers);
}

static gboolean has_passed(void *, void *booked_ns, void *now_ns)
{
    return *(int64_t *)booked_ns <= *(int64_t *)now_ns;
}

void jit_workers_sweep(struct jit_workers *workers, int64_t now_ns)
{
    g_hash_table_foreach_remove(workers->starts, has_passed, &now_ns);
    for (size_t i = 0; i < JIT_WORKERS_MAX; i++)
        if (workers->slots[i].client && now_ns - workers->slots[i].used_ns > IDLE_MAX_NS)
            end(&workers->slots[i], WORKER_END_DISMISSED);
}

void jit_workers_add_usage(const struct jit_workers *workers, struct symbolizer_usage *usage)
{
    usage->jit_workers += workers->count;
    usage->workers_killed += workers->killed;
    for (size_t i = 0; i < JIT_WORKERS_MAX && workers->slots[i].process; i++) {
        usage->workers_cpu_ns += worker_process_cpu_ns(workers->slots[i].process);
        usage->workers_memory_bytes +=
            worker_process_memory(workers->slots[i].process).resident_bytes;
    }
}
