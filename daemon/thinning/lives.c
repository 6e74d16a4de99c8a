#include "daemon/thinning/lives.h"

#define KEY_BYTES offsetof(struct life, exit_ns)

static uint32_t add_life(struct intern_table *table, const struct process_entry *entry, uint32_t id)
{
    struct life life = {entry->start_ns, entry->pid,      entry->pool ? id : 0,
                        INT64_MAX,       entry->start_ns, .program = id};
    uint32_t hash = intern_table_hash(table, &life, KEY_BYTES);
    return intern_table_find(table, &life, KEY_BYTES, hash, intern_table_starts_with)
               ?: intern_table_insert(table, &life, hash);
}

struct lives *lives_new(const struct batch *batch, const struct dictionary *dictionary)
{
    uint32_t count = dictionary_count(dictionary, ENTRY_PROCESS);
    struct lives *lives = g_new(struct lives, 1);
    intern_table_init(&lives->table, sizeof(struct life));
    lives->of_entry = g_new0(uint32_t, (size_t)count + 1);
    for (uint32_t id = 1; id <= count; id++)
        lives->of_entry[id] = add_life(&lives->table, dictionary_process(dictionary, id), id);

    for (guint i = 0; i < batch->events->len; i++) {
        const struct event *event = &g_array_index(batch->events, struct event, i);
        struct life *life = lives_find(lives, event->process);
        life->has_start |= event->kind == EVENT_START;
        if (event->kind == EVENT_REGION)
            life->busy_ns += (double)event->duration_ns * (double)MAX(event->value, 1);
        if (event->kind == EVENT_EXIT)
            life->exit_ns = event->time_ns;
        if (event->kind == EVENT_EXEC && event->time_ns >= life->exec_ns) {
            life->exec_ns = event->time_ns;
            life->program = event->process;
        }
    }
    for (guint i = 0; i < batch->samples->len; i++) {
        const struct sample *sample = &g_array_index(batch->samples, struct sample, i);
        if (!(sample->flags & SAMPLE_OFF_CPU) || sample->flags & SAMPLE_HELD)
            lives_find(lives, dictionary_thread(dictionary, sample->thread)->process)->busy_ns +=
                (double)sample->weight_ns;
    }
    for (uint32_t id = count; id > 0; id--) {
        struct life *parent = lives_find(lives, dictionary_process(dictionary, id)->parent);
        parent->busy_ns = MAX(parent->busy_ns, lives_find(lives, id)->busy_ns + 1);
    }
    return lives;
}

void lives_free(struct lives *lives)
{
    intern_table_clear(&lives->table);
    g_free(lives->of_entry);
    g_free(lives);
}
