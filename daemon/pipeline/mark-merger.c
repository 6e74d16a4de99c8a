#include "daemon/pipeline/mark-merger.h"

#include <string.h>

#include "common/clock.h"

/* A sample may reach us a little after later ones. */
#define HINDSIGHT_NS NS_PER_S

struct annotation {
    struct assembler *assembler;
    struct interner *interner;
    struct senders *senders;
    struct dictionary *dictionary;

    /* Of the last sample, which the next one is often like. */
    const struct sender *sender;
    uint32_t thread;
    uint32_t own_tid;
};

static bool is_suspended(void *context, uint32_t thread_id, int64_t time_ns, int64_t *until_ns)
{
    struct annotation *annotation = context;
    const struct thread_entry *entry = dictionary_thread(annotation->dictionary, thread_id);
    const struct process_entry *process =
        dictionary_process(annotation->dictionary, entry->process);
    struct sender *sender =
        senders_find(annotation->senders, process->pid, process->start_ns, process->uid, time_ns);
    if (until_ns)
        *until_ns = senders_next_change_ns(annotation->senders, process->pid, time_ns);
    if (!sender)
        return false;
    if (sender != annotation->sender || thread_id != annotation->thread) {
        struct roster_thread thread = {.tid = entry->tid};
        memcpy(thread.nested_tids, entry->nested_tids, sizeof thread.nested_tids);
        g_strlcpy(thread.name, dictionary_string(annotation->dictionary, entry->name),
                  sizeof thread.name);
        annotation->sender = sender;
        annotation->thread = thread_id;
        annotation->own_tid =
            roster_note(sender->roster, senders_process(annotation->senders, sender),
                        sender->identity, &thread);
    }
    if (until_ns) {
        int64_t change_ns = diary_next_change_ns(sender->diary, annotation->own_tid, time_ns);
        *until_ns = MIN(*until_ns, change_ns);
    }
    return diary_is_suspended(sender->diary, annotation->own_tid, time_ns);
}

static uint32_t add_thread(const struct annotation *annotation, const struct sender *sender,
                           uint32_t own_tid)
{
    struct roster_thread thread = roster_find(
        sender->roster, senders_process(annotation->senders, sender), sender->identity, own_tid);
    struct thread_entry entry = {
        .process = interner_process(annotation->interner, sender->identity),
        .tid = thread.tid,
        .name = dictionary_add_string(annotation->dictionary, thread.name),
    };
    memcpy(entry.nested_tids, thread.nested_tids, sizeof entry.nested_tids);
    return dictionary_add_thread(annotation->dictionary, &entry);
}

static void write_entries(const struct annotation *annotation, const struct sender *sender)
{
    const GArray *all = diary_entries(sender->diary);
    const struct diary_entry *entries = (const void *)all->data;
    struct event event = {0};
    for (size_t i = 0; i < all->len; i++) {
        if (!i || entries[i].tid != entries[i - 1].tid) {
            event.process = interner_process(annotation->interner, sender->identity);
            event.thread = add_thread(annotation, sender, entries[i].tid);
        }
        if (!i || entries[i].name != entries[i - 1].name)
            event.name = dictionary_add_string(annotation->dictionary, entries[i].name);
        event.kind = entries[i].kind;
        event.time_ns = entries[i].time_ns;
        event.duration_ns = entries[i].duration_ns;
        assembler_add_event(annotation->assembler, &event);
    }
}

static void write_connection(const struct annotation *annotation, struct sender *sender)
{
    uint32_t generation = interner_generation(annotation->interner);
    if (sender->told_generation == generation)
        return;
    sender->told_generation = generation;
    struct event event = {
        .kind = EVENT_CONNECT,
        .time_ns = sender->since_ns,
        .process = interner_process(annotation->interner, sender->identity),
    };
    assembler_add_event(annotation->assembler, &event);
}

static void write_sender(const struct annotation *annotation, struct sender *sender,
                         int64_t known_ns)
{
    if (!sender->identity && sender->since_ns > known_ns)
        return;
    const struct process *process = senders_process(annotation->senders, sender);
    bool is_kept = sender->identity && (!process || process->watched);
    if (is_kept) {
        write_connection(annotation, sender);
        write_entries(annotation, sender);
    }
    uint64_t lost = sender->lost + diary_turn_page(sender->diary, known_ns - HINDSIGHT_NS);
    sender->lost = 0;
    if (is_kept && lost)
        assembler_add_process_loss(annotation->assembler,
                                   interner_process(annotation->interner, sender->identity),
                                   PROFD__LOSS_CAUSE__LOSS_CAUSE_MARKS, lost, known_ns);
}

void annotate(struct assembler *assembler, struct interner *interner, struct senders *senders,
              int64_t known_ns)
{
    const GPtrArray *all = senders_all(senders);
    if (!all->len)
        return;
    struct annotation annotation = {
        .assembler = assembler,
        .interner = interner,
        .senders = senders,
        .dictionary = interner_dictionary(interner),
    };
    /* The process table knows only the last of several execs. */
    const GArray *events = assembler_write_lives(assembler);
    for (size_t i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        if (event->kind == EVENT_EXEC)
            senders_note_exec(senders,
                              dictionary_process(annotation.dictionary, event->process)->pid,
                              event->time_ns);
    }
    senders_read(senders, known_ns);
    assembler_flag_suspended(assembler, is_suspended, &annotation);
    for (size_t i = 0; i < all->len; i++)
        write_sender(&annotation, all->pdata[i], known_ns);
    senders_sweep(senders, known_ns);
}

void annotate_retell(struct senders *senders)
{
    const GPtrArray *all = senders_all(senders);
    for (size_t i = 0; i < all->len; i++)
        ((struct sender *)all->pdata[i])->told_generation = 0;
}
