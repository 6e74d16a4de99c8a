#include "daemon/pipeline/mark-merger.h"

#include <string.h>

#include "common/clock.h"

/* A sample may reach us a little after later ones. */
#define HINDSIGHT_NS NS_PER_S

struct annotation {
    struct pipeline *pipeline;
    struct interner *interner;
    struct mark_clients *clients;
    struct dictionary *dictionary;

    /* Of the last sample, which the next one is often like. */
    const struct mark_client *client;
    uint32_t thread;
    uint32_t own_tid;
};

static bool is_suspended(void *context, uint32_t thread_id, int64_t time_ns, int64_t *until_ns)
{
    struct annotation *annotation = context;
    const struct thread_entry *entry = dictionary_thread(annotation->dictionary, thread_id);
    const struct process_entry *process =
        dictionary_process(annotation->dictionary, entry->process);
    struct mark_client *client = mark_clients_find(annotation->clients, process->pid,
                                                   process->start_ns, process->uid, time_ns);
    if (until_ns)
        *until_ns = mark_clients_next_change_ns(annotation->clients, process->pid, time_ns);
    if (!client)
        return false;
    if (client != annotation->client || thread_id != annotation->thread) {
        struct mapped_thread thread = {.tid = entry->tid};
        memcpy(thread.nested_tids, entry->nested_tids, sizeof thread.nested_tids);
        g_strlcpy(thread.name, dictionary_string(annotation->dictionary, entry->name),
                  sizeof thread.name);
        annotation->client = client;
        annotation->thread = thread_id;
        annotation->own_tid = thread_id_map_note(client->thread_ids,
                                                 mark_clients_process(annotation->clients, client),
                                                 client->identity, &thread);
    }
    if (until_ns) {
        int64_t change_ns =
            mark_buffer_next_change_ns(client->buffer, annotation->own_tid, time_ns);
        *until_ns = MIN(*until_ns, change_ns);
    }
    return mark_buffer_is_suspended(client->buffer, annotation->own_tid, time_ns);
}

static uint32_t add_thread(const struct annotation *annotation, const struct mark_client *client,
                           uint32_t own_tid)
{
    struct mapped_thread thread =
        thread_id_map_find(client->thread_ids, mark_clients_process(annotation->clients, client),
                           client->identity, own_tid);
    struct thread_entry entry = {
        .process = interner_process(annotation->interner, client->identity),
        .tid = thread.tid,
        .name = dictionary_add_string(annotation->dictionary, thread.name),
    };
    memcpy(entry.nested_tids, thread.nested_tids, sizeof entry.nested_tids);
    return dictionary_add_thread(annotation->dictionary, &entry);
}

static void write_entries(const struct annotation *annotation, const struct mark_client *client)
{
    const GArray *all = mark_buffer_entries(client->buffer);
    const struct mark_buffer_entry *entries = (const void *)all->data;
    struct event event = {0};
    for (size_t i = 0; i < all->len; i++) {
        if (!i || entries[i].tid != entries[i - 1].tid) {
            event.process = interner_process(annotation->interner, client->identity);
            event.thread = add_thread(annotation, client, entries[i].tid);
        }
        if (!i || entries[i].name != entries[i - 1].name)
            event.name = dictionary_add_string(annotation->dictionary, entries[i].name);
        event.kind = entries[i].kind;
        event.time_ns = entries[i].time_ns;
        event.duration_ns = entries[i].duration_ns;
        pipeline_add_event(annotation->pipeline, &event);
    }
}

static void write_connection(const struct annotation *annotation, struct mark_client *client)
{
    uint32_t generation = interner_generation(annotation->interner);
    if (client->told_generation == generation)
        return;
    client->told_generation = generation;
    struct event event = {
        .kind = EVENT_CONNECT,
        .time_ns = client->since_ns,
        .process = interner_process(annotation->interner, client->identity),
    };
    pipeline_add_event(annotation->pipeline, &event);
}

static void write_client(const struct annotation *annotation, struct mark_client *client,
                         int64_t known_ns)
{
    if (!client->identity && client->since_ns > known_ns)
        return;
    const struct process *process = mark_clients_process(annotation->clients, client);
    bool is_kept = client->identity && (!process || process->watched);
    if (is_kept) {
        write_connection(annotation, client);
        write_entries(annotation, client);
    }
    uint64_t lost = client->lost + mark_buffer_reset(client->buffer, known_ns - HINDSIGHT_NS);
    client->lost = 0;
    if (is_kept && lost)
        pipeline_add_process_loss(annotation->pipeline,
                                  interner_process(annotation->interner, client->identity),
                                  PROFD__LOSS_CAUSE__LOSS_CAUSE_MARKS, lost, known_ns);
}

void mark_merger_merge(struct pipeline *pipeline, struct interner *interner,
                       struct mark_clients *clients, int64_t known_ns)
{
    const GPtrArray *all = mark_clients_all(clients);
    if (!all->len)
        return;
    struct annotation annotation = {
        .pipeline = pipeline,
        .interner = interner,
        .clients = clients,
        .dictionary = interner_dictionary(interner),
    };
    /* The process table knows only the last of several execs. */
    const GArray *events = pipeline_write_lives(pipeline);
    for (size_t i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        if (event->kind == EVENT_EXEC)
            mark_clients_note_exec(clients,
                                   dictionary_process(annotation.dictionary, event->process)->pid,
                                   event->time_ns);
    }
    mark_clients_read(clients, known_ns);
    pipeline_flag_suspended(pipeline, is_suspended, &annotation);
    for (size_t i = 0; i < all->len; i++)
        write_client(&annotation, all->pdata[i], known_ns);
    mark_clients_sweep(clients, known_ns);
}

void mark_merger_repeat_connections(struct mark_clients *clients)
{
    const GPtrArray *all = mark_clients_all(clients);
    for (size_t i = 0; i < all->len; i++)
        ((struct mark_client *)all->pdata[i])->told_generation = 0;
}
