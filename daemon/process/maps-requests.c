#include "daemon/process/maps-requests.h"

#include "common/clock.h"
#include "daemon/os/procfs.h"

#define READ_LIMIT_S 2
/* Plus a uid. The lanes of files are hashes. */
#define FIRST_LANE (UINT64_C(1) << 32)

struct maps_reader {
    struct blocking_pool *pool;
    GHashTable *running; /* struct request, by PID */
    GQueue ended;        /* struct request */
    maps_listed *listed;
    void *context;
};

struct request {
    struct maps_listing listing;
    struct maps_reader *reader;
    uint32_t uid;
    struct request *next; /* about the same PID: only the latest is worth reading for */
};

struct task {
    uint32_t pid;
    uint32_t tid;
    GArray *mappings;
};

struct maps_reader *maps_reader_new(struct blocking_pool *pool)
{
    struct maps_reader *reader = g_new0(struct maps_reader, 1);
    reader->pool = pool;
    reader->running = g_hash_table_new(NULL, NULL);
    return reader;
}

void maps_listing_free(struct maps_listing *listing)
{
    mapping_table_unref(listing->table);
    g_clear_pointer(&listing->mappings, g_array_unref);
    g_free(listing);
}

void maps_reader_free(struct maps_reader *reader)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, reader->running);
    for (struct request *request; g_hash_table_iter_next(&each, NULL, (void **)&request);) {
        if (request->next)
            maps_listing_free(&request->next->listing);
        maps_listing_free(&request->listing);
    }
    g_hash_table_unref(reader->running);
    while (reader->ended.head)
        maps_listing_free(maps_reader_take(reader));
    g_free(reader);
}

void maps_reader_listen(struct maps_reader *reader, maps_listed *listed, void *context)
{
    reader->listed = listed;
    reader->context = context;
}

static void run_read(void *data)
{
    struct task *task = data;
    task->mappings = proc_read_mappings(task->pid, task->tid);
}

static void start_read(struct request *request);

static void finish_read(void *context, void *data)
{
    struct request *request = context;
    struct maps_reader *reader = request->reader;
    struct task *task = data;
    request->listing.mappings = task ? g_steal_pointer(&task->mappings) : NULL;
    g_hash_table_remove(reader->running, GUINT_TO_POINTER(request->listing.pid));
    g_queue_push_tail(&reader->ended, request);
    if (request->next)
        start_read(request->next);
    if (reader->listed)
        reader->listed(reader->context);
}

static void task_free(void *data)
{
    struct task *task = data;
    g_clear_pointer(&task->mappings, g_array_unref);
    g_free(task);
}

static const struct job_type read_job = {
    .run = run_read, .finish = finish_read, .free = task_free, .limit_s = READ_LIMIT_S};

static void start_read(struct request *request)
{
    struct maps_reader *reader = request->reader;
    struct task *task = g_new(struct task, 1);
    *task = (struct task){.pid = request->listing.pid, .tid = request->listing.tid};
    g_hash_table_insert(reader->running, GUINT_TO_POINTER(task->pid), request);
    blocking_pool_start(reader->pool, FIRST_LANE + request->uid, &read_job, task, request);
}

void maps_reader_ask(struct maps_reader *reader, uint32_t pid, uint32_t tid, uint32_t uid,
                     struct mapping_table *table)
{
    struct request *request = g_new(struct request, 1);
    *request = (struct request){
        .listing = {.pid = pid, .tid = tid, .asked_ns = clock_boot_ns(), .table = table},
        .reader = reader,
        .uid = uid,
    };
    struct request *running = g_hash_table_lookup(reader->running, GUINT_TO_POINTER(pid));
    if (!running) {
        start_read(request);
        return;
    }
    if (running->next)
        g_queue_push_tail(&reader->ended, running->next);
    running->next = request;
}

struct maps_listing *maps_reader_take(struct maps_reader *reader)
{
    return g_queue_pop_head(&reader->ended);
}
