#include "daemon/process/maps-requests.h"

#include "common/clock.h"

struct maps_requests {
    const struct process_source *source;
    GHashTable *running; /* PID -> struct entry */
    GQueue finished;     /* struct entry */
    void (*on_finished)(void *context);
    void *context;
};

struct entry {
    struct maps_request request; /* first, so that both have one address */
    struct background_read read;
    struct maps_requests *owner;
    struct entry *next; /* the request for the same PID that starts after this one, or NULL */
};

struct maps_requests *maps_requests_new(const struct process_source *source,
                                        void (*on_finished)(void *context), void *context)
{
    struct maps_requests *requests = g_new(struct maps_requests, 1);
    *requests = (struct maps_requests){source, g_hash_table_new(NULL, NULL), G_QUEUE_INIT,
                                       on_finished, context};
    return requests;
}

void maps_request_free(struct maps_request *request)
{
    mapping_table_unref(request->base);
    g_clear_pointer(&request->mappings, g_array_unref);
    g_free(request);
}

void maps_requests_free(struct maps_requests *requests)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, requests->running);
    for (struct entry *entry; g_hash_table_iter_next(&each, NULL, (void **)&entry);) {
        if (entry->next)
            maps_request_free(&entry->next->request);
        maps_request_free(&entry->request);
    }
    g_hash_table_unref(requests->running);
    g_queue_clear_full(&requests->finished, (GDestroyNotify)maps_request_free);
    g_free(requests);
}

static void start_read(struct maps_requests *requests, struct entry *entry)
{
    const struct process_query *query = &entry->request.query;
    g_hash_table_insert(requests->running, GUINT_TO_POINTER(query->pid), entry);
    requests->source->start_read_maps(requests->source->context, query, &entry->read);
}

static void on_read_done(struct background_read *read, GArray *mappings)
{
    struct entry *entry = (void *)((char *)read - offsetof(struct entry, read));
    struct maps_requests *requests = entry->owner;
    entry->request.mappings = mappings;
    g_hash_table_remove(requests->running, GUINT_TO_POINTER(entry->request.query.pid));
    g_queue_push_tail(&requests->finished, entry);
    if (entry->next)
        start_read(requests, entry->next);
    requests->on_finished(requests->context);
}

void maps_requests_add(struct maps_requests *requests, struct process_query query,
                       struct mapping_table *base)
{
    struct entry *entry = g_new(struct entry, 1);
    *entry = (struct entry){
        .request = {.query = query, .asked_ns = clock_boot_ns(), .base = base},
        .read.done = on_read_done,
        .owner = requests,
    };
    struct entry *running = g_hash_table_lookup(requests->running, GUINT_TO_POINTER(query.pid));
    if (!running) {
        start_read(requests, entry);
        return;
    }
    if (running->next)
        g_queue_push_tail(&requests->finished, running->next);
    running->next = entry;
}

struct maps_request *maps_requests_take(struct maps_requests *requests)
{
    return g_queue_pop_head(&requests->finished);
}
