#include "daemon/query/process-limit.h"

#include "daemon/thinning/pools.h"

#define PROCESSES_MAX 20000

struct process_limit {
    GHashTable *kept; /* a hash of each kept process's PID and start */
    GArray *threads;  /* uint32_t, by id: the thread that is sent in its place, or 0 */
};

struct process_limit *process_limit_new(void)
{
    struct process_limit limit = {g_hash_table_new(NULL, NULL),
                                  g_array_new(FALSE, TRUE, sizeof(uint32_t))};
    return g_memdup2(&limit, sizeof limit);
}

void process_limit_free(struct process_limit *limit)
{
    g_hash_table_unref(limit->kept);
    g_array_unref(limit->threads);
    g_free(limit);
}

void process_limit_restart(struct process_limit *limit)
{
    g_array_set_size(limit->threads, 0);
}

static uint32_t choose_thread(struct process_limit *limit, struct dictionary *dictionary,
                              uint32_t thread)
{
    uint32_t process = dictionary_thread(dictionary, thread)->process;
    const struct process_entry *entry = dictionary_process(dictionary, process);
    void *key = GSIZE_TO_POINTER((uint64_t)entry->start_ns * G_MAXUINT32 + entry->pid);
    if (g_hash_table_size(limit->kept) < PROCESSES_MAX)
        g_hash_table_add(limit->kept, key);
    if (g_hash_table_contains(limit->kept, key))
        return thread;
    struct process_entry pool = pool_of(dictionary, process);
    return pool_add_thread(dictionary, dictionary_add_process(dictionary, &pool), thread);
}

void process_limit_apply(struct process_limit *limit, struct dictionary *dictionary,
                         GArray *samples)
{
    g_array_set_size(limit->threads, dictionary_count(dictionary, ENTRY_THREAD) + 1);
    for (guint i = 0; i < samples->len; i++) {
        struct sample *sample = &g_array_index(samples, struct sample, i);
        uint32_t *sent = &g_array_index(limit->threads, uint32_t, sample->thread);
        sample->thread = *sent = *sent ?: choose_thread(limit, dictionary, sample->thread);
    }
}
