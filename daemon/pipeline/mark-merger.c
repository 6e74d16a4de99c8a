#include "daemon/pipeline/mark-merger.h"

#include <string.h>

#include "common/clock.h"

/* Suspensions are remembered for this long, since a sample can arrive after later ones, and a sweep
 * reports waits late. */
#define SAMPLE_DELAY_MAX_NS (2500 * NS_PER_MS)

struct merge {
    struct batch_builder *builder;
    struct interner *interner;
    struct mark_clients *clients;
    struct dictionary *dictionary;

    /* A cache of the last sample's thread, since the next sample is often of the same one. */
    const struct mark_client *client;
    uint32_t thread;
    uint32_t inner_tid;
};

static bool is_suspended(void *context, uint32_t thread_id, int64_t time_ns, int64_t *until_ns)
{
    struct merge *merge = context;
    const struct thread_entry *entry = dictionary_thread(merge->dictionary, thread_id);
    const struct process_entry *process = dictionary_process(merge->dictionary, entry->process);
    struct mark_client *client =
        mark_clients_find(merge->clients, process->pid, process->start_ns, process->uid, time_ns);
    if (until_ns)
        *until_ns = mark_clients_next_change_ns(merge->clients, process->pid, time_ns);
    if (!client)
        return false;
    if (client != merge->client || thread_id != merge->thread) {
        struct mapped_thread thread = {.tid = entry->tid};
        memcpy(thread.nested_tids, entry->nested_tids, sizeof thread.nested_tids);
        g_strlcpy(thread.name, dictionary_string(merge->dictionary, entry->name),
                  sizeof thread.name);
        merge->client = client;
        merge->thread = thread_id;
        merge->inner_tid =
            thread_id_map_note(client->thread_ids, mark_clients_process(merge->clients, client),
                               client->identity, &thread);
    }
    if (until_ns) {
        int64_t change_ns = mark_buffer_next_change_ns(client->buffer, merge->inner_tid, time_ns);
        *until_ns = MIN(*until_ns, change_ns);
    }
    return mark_buffer_is_suspended(client->buffer, merge->inner_tid, time_ns);
}

static uint32_t add_thread(const struct merge *merge, const struct mark_client *client,
                           uint32_t inner_tid)
{
    struct mapped_thread thread =
        thread_id_map_find(client->thread_ids, mark_clients_process(merge->clients, client),
                           client->identity, inner_tid);
    struct thread_entry entry = {
        .process = interner_process(merge->interner, client->identity),
        .tid = thread.tid,
        .name = dictionary_add_string(merge->dictionary, thread.name),
    };
    memcpy(entry.nested_tids, thread.nested_tids, sizeof entry.nested_tids);
    return dictionary_add_thread(merge->dictionary, &entry);
}

static void write_entries(const struct merge *merge, const struct mark_client *client)
{
    const GArray *all = mark_buffer_entries(client->buffer);
    const struct mark_buffer_entry *entries = (const void *)all->data;
    struct event event = {0};
    for (size_t i = 0; i < all->len; i++) {
        if (!i || entries[i].tid != entries[i - 1].tid) {
            event.process = interner_process(merge->interner, client->identity);
            event.thread = add_thread(merge, client, entries[i].tid);
        }
        if (!i || entries[i].name != entries[i - 1].name)
            event.name = dictionary_add_string(merge->dictionary, entries[i].name);
        event.kind = entries[i].kind;
        event.time_ns = entries[i].time_ns;
        event.duration_ns = entries[i].duration_ns;
        batch_builder_add_event(merge->builder, &event);
    }
}

static void write_connection(const struct merge *merge, struct mark_client *client)
{
    if (client->is_reported)
        return;
    client->is_reported = true;
    struct event event = {
        .kind = EVENT_CONNECT,
        .time_ns = client->since_ns,
        .process = interner_process(merge->interner, client->identity),
    };
    batch_builder_add_event(merge->builder, &event);
}

static void write_client(const struct merge *merge, struct mark_client *client, int64_t known_ns)
{
    if (!client->identity && client->since_ns > known_ns)
        return;
    const struct process *process = mark_clients_process(merge->clients, client);
    bool is_kept = client->identity && (!process || process->watched);
    if (is_kept) {
        write_connection(merge, client);
        write_entries(merge, client);
    }
    uint64_t lost =
        client->lost + mark_buffer_reset(client->buffer, known_ns - SAMPLE_DELAY_MAX_NS);
    client->lost = 0;
    if (is_kept && lost)
        batch_builder_add_process_loss(merge->builder,
                                       interner_process(merge->interner, client->identity),
                                       PROFD__LOSS_CAUSE__LOSS_CAUSE_MARKS, lost, known_ns);
}

void merge_marks(struct mark_clients *clients, struct interner *interner,
                 struct batch_builder *builder, const GList *pending, int64_t known_ns)
{
    /* A program sends its ring before it suspends anything. So after this call, the daemon has
     * every ring that can affect the samples so far. */
    mark_clients_collect(clients);
    const GPtrArray *all = mark_clients_all(clients);
    if (!all->len)
        return;
    struct merge merge = {
        .builder = builder,
        .interner = interner,
        .clients = clients,
        .dictionary = interner_dictionary(interner),
    };
    /* The process table knows only a process's last exec, so execs are taken from the events. */
    const GArray *events = batch_builder_update_events(builder);
    for (size_t i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        if (event->kind == EVENT_EXEC)
            mark_clients_note_exec(
                clients, dictionary_process(merge.dictionary, event->process)->pid, event->time_ns);
    }
    mark_clients_read(clients, known_ns);
    batch_builder_flag_suspended(builder, pending, is_suspended, &merge);
    for (size_t i = 0; i < all->len; i++)
        write_client(&merge, all->pdata[i], known_ns);
    mark_clients_sweep(clients, known_ns);
}
