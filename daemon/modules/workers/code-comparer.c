#include "daemon/modules/workers/code-comparer.h"

#include "daemon/modules/files/file-module.h"
#include "daemon/modules/workers/memory-file.h"
#include "daemon/modules/workers/worker-process.h"
#include "daemon/os/log.h"
#include "daemon/os/rate-limit.h"
#include "daemon/os/timer.h"

#define WORKERS_MAX 4
#define WORKER_HEAP_BYTES (4u << 20)
#define CPU_LIMIT_S 5
/* Rate limit for each user: comparisons may take 5 s at once, and then a twentieth of the time. */
#define COST_FACTOR 20
#define BURST_NS (NS_PER_S * 5 * COST_FACTOR)
/* The pause after a failure doubles, from the time that a process's new name takes to arrive. */
#define RETRY_MIN_NS (10 * NS_PER_MS)
#define RETRY_MAX_DOUBLINGS 12

/* A comparison opens the memory, opens the file, sends the file, and sends the memory. */
struct comparison {
    struct code_comparer *comparer;
    struct worker_process *worker;
    struct moved_code *moved; /* NULL while the slot is free */
    struct module *file;
    uint32_t pid;
    uint32_t uid;
    uint64_t probe;
    int64_t started_ns;
    int memory_fd; /* until it is sent */
};

struct code_comparer {
    struct blocking_pool *pool;
    struct module_set *modules;
    struct comparison slots[WORKERS_MAX];
    GHashTable *limits; /* uid -> struct rate_limit */
    sd_event_source *timer;
    void (*read_rings)(void *context);
    void *context;
};

static struct rate_limit *limit_of(struct code_comparer *comparer, uint32_t uid)
{
    struct rate_limit *limit = g_hash_table_lookup(comparer->limits, GUINT_TO_POINTER(uid));
    if (!limit)
        g_hash_table_insert(comparer->limits, GUINT_TO_POINTER(uid),
                            limit = g_new0(struct rate_limit, 1));
    return limit;
}

static gboolean is_paid_off(void *, void *limit, void *)
{
    return rate_limit_allows(limit, 0);
}

static void release(struct comparison *comparison)
{
    worker_process_stop(comparison->worker);
    fd_close(&comparison->memory_fd);
    g_clear_pointer(&comparison->moved, moved_code_unref);
    g_clear_pointer(&comparison->file, module_unref);
}

static void finish(struct comparison *comparison, bool has_failed)
{
    struct code_comparer *comparer = comparison->comparer;
    struct moved_code *moved = comparison->moved;
    int64_t now_ns = clock_boot_ns();
    moved->is_being_compared = false;
    if (has_failed) {
        moved->failures = moved->failed_pid == comparison->pid ? moved->failures + 1 : 0;
        moved->failed_pid = comparison->pid;
        moved->next_attempt_ns =
            now_ns + (RETRY_MIN_NS << MIN(moved->failures, RETRY_MAX_DOUBLINGS));
    }
    g_hash_table_foreach_remove(comparer->limits, is_paid_off, NULL);
    rate_limit_charge(limit_of(comparer, comparison->uid),
                      (now_ns - comparison->started_ns) * COST_FACTOR);
    release(comparison);
    module_set_notify_progress(comparer->modules);
}

static void send_memory(struct comparison *comparison)
{
    const struct moved_code *moved = comparison->moved;
    Profd__WorkerComparison question = PROFD__WORKER_COMPARISON__INIT;
    question.start = moved->start;
    question.end = moved->end;
    question.probe = comparison->probe;
    question.offset = moved->start - moved->file.start + moved->file.offset;
    question.is_offset_estimated = moved->file.is_offset_estimated;
    Profd__WorkerRequest request = PROFD__WORKER_REQUEST__INIT;
    request.comparison = &question;
    worker_process_send(comparison->worker, &request, comparison->memory_fd);
    fd_close(&comparison->memory_fd);
}

static bool on_reply(void *context, const Profd__WorkerReply *reply)
{
    struct comparison *comparison = context;
    struct moved_code *moved = comparison->moved;
    const Profd__WorkerEqualPages *pages = reply->equal_pages;
    if (comparison->memory_fd >= 0) {
        send_memory(comparison);
        return true;
    }
    if (pages && pages->bits.len > MOVED_MAX_BYTES / MOVED_PAGE_BYTES / 8)
        return false;
    if (pages) {
        /* No sample may use the answer before it is known whether the memory had been replaced. */
        comparison->comparer->read_rings(comparison->comparer->context);
        g_clear_pointer(&moved->equal_pages, g_bytes_unref);
        if (pages->bits.len > 0) {
            moved->equal_pages = g_bytes_new(pages->bits.data, pages->bits.len);
            moved->file.offset = pages->offset + moved->file.start - moved->start;
            moved->file.is_offset_estimated = false;
        }
        moved->compared_ns = clock_boot_ns();
        moved->is_final = comparison->started_ns >= moved->mapped_ns + MOVING_NS;
    }
    finish(comparison, !pages);
    return true;
}

static void on_failed(void *context, enum worker_failure failure)
{
    struct comparison *comparison = context;
    log_line(LOG_NOTICE, "the worker that compares memory with %s %s",
             comparison->file->description.path, worker_failure_verb(failure));
    finish(comparison, true);
}

static void on_file_opened(void *context, struct opened_file opened)
{
    struct comparison *comparison = context;
    bool is_started =
        opened.fd >= 0 && worker_process_start(comparison->worker, WORKER_HEAP_BYTES, NULL);
    if (is_started)
        worker_process_send(comparison->worker, &(Profd__WorkerRequest)PROFD__WORKER_REQUEST__INIT,
                            opened.fd);
    file_module_close(comparison->file, &opened.fd);
    if (!is_started)
        finish(comparison, true);
}

static void on_memory_opened(void *context, void *data)
{
    struct comparison *comparison = context;
    struct memory_file *memory = data;
    comparison->memory_fd = memory ? g_steal_fd(&memory->fd) : -1;
    if (comparison->memory_fd < 0)
        finish(comparison, true);
    else
        file_module_open(comparison->file, NEED_RULE, on_file_opened, comparison);
}

static const struct job_type memory_job = MEMORY_FILE_JOB(on_memory_opened);

/* A user has one comparison at a time, so that memory which hangs delays no one else. */
static struct comparison *find_free_slot(struct code_comparer *comparer, uint32_t uid)
{
    struct comparison *free_slot = NULL;
    for (struct comparison *each = comparer->slots; each < comparer->slots + WORKERS_MAX; each++) {
        if (!each->moved)
            free_slot = each;
        else if (each->uid == uid)
            return NULL;
    }
    return free_slot;
}

bool code_comparer_ask(struct code_comparer *comparer, struct moved_code *moved,
                       struct module *file, const struct identity *identity, uint64_t address)
{
    int64_t now_ns = clock_boot_ns();
    if (moved->is_being_compared)
        return true;
    if (address >= moved->end ||
        (identity->pid == moved->failed_pid && now_ns < moved->next_attempt_ns) ||
        !identity->dumpable || !rate_limit_allows(limit_of(comparer, identity->uid), BURST_NS))
        return false;
    /* The first comparison may have come while the program was still filling its copy. */
    int64_t wait_ns = moved->compared_ns ? moved->mapped_ns + MOVING_NS - now_ns : 0;
    if (wait_ns > 0) {
        timer_arm(comparer->timer, wait_ns / NS_PER_MS + 1);
        return true;
    }
    struct comparison *comparison = find_free_slot(comparer, identity->uid);
    if (!comparison)
        return true;
    moved->is_being_compared = true;
    comparison->moved = moved_code_ref(moved);
    comparison->file = module_ref(file);
    comparison->pid = identity->pid;
    comparison->uid = identity->uid;
    comparison->probe = address;
    comparison->started_ns = now_ns;
    blocking_pool_start(comparer->pool, file_id_mix(5, identity->uid), &memory_job,
                        memory_file_new(identity), comparison);
    return true;
}

static int on_timer(sd_event_source *, uint64_t, void *context)
{
    struct code_comparer *comparer = context;
    module_set_notify_progress(comparer->modules);
    return 0;
}

struct code_comparer *code_comparer_new(const struct module_services *services,
                                        void (*read_rings)(void *context), void *context)
{
    struct code_comparer *comparer = g_new(struct code_comparer, 1);
    *comparer = (struct code_comparer){
        .pool = services->pool,
        .modules = services->modules,
        .limits = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .timer = timer_new(services->loop, on_timer, comparer),
        .read_rings = read_rings,
        .context = context,
    };
    for (struct comparison *each = comparer->slots; each < comparer->slots + WORKERS_MAX; each++) {
        struct worker_settings settings = {services->program, WORKER_ROLE_COMPARE, CPU_LIMIT_S,
                                           on_reply,          on_failed,           each};
        *each = (struct comparison){comparer, worker_process_new(services->loop, settings),
                                    .memory_fd = -1};
    }
    return comparer;
}

void code_comparer_free(struct code_comparer *comparer)
{
    for (struct comparison *each = comparer->slots; each < comparer->slots + WORKERS_MAX; each++) {
        release(each);
        worker_process_free(each->worker);
    }
    sd_event_source_disable_unref(comparer->timer);
    g_hash_table_unref(comparer->limits);
    g_free(comparer);
}

uint64_t code_comparer_cpu_ns(const struct code_comparer *comparer)
{
    uint64_t cpu_ns = 0;
    for (size_t i = 0; i < WORKERS_MAX; i++)
        cpu_ns += worker_process_cpu_ns(comparer->slots[i].worker);
    return cpu_ns;
}
