#include "daemon/thinning/pools.h"

#include "common/compare.h"
#include "daemon/thinning/lives.h"

/* Pools keep this many labels, the busiest. A build has one for each source file. */
#define LABELS_MAX 256

struct label {
    uint32_t text;
    int64_t cpu_ns;
};

struct process_entry pool_of(const struct dictionary *dictionary, uint32_t process)
{
    struct process_entry pool = *dictionary_process(dictionary, process);
    pool.host_name = dictionary_host_name(dictionary, &pool);
    pool.start_ns = pool.since_ns = pool.pid = pool.parent = 0;
    pool.pool = pool.pool ?: POOL_OF_PROCESSES;
    for (int level = 0; level < NESTED_NAMESPACES_MAX; level++)
        pool.nested[level].id = 0;
    return pool;
}

uint32_t pool_add_thread(struct dictionary *dictionary, uint32_t pool, uint32_t thread)
{
    struct thread_entry entry = {pool, .name = dictionary_thread(dictionary, thread)->name};
    return dictionary_add_thread(dictionary, &entry);
}

static int compare_lives(const void *left, const void *right)
{
    return ORDER((*(struct life *const *)right)->busy_ns, (*(struct life *const *)left)->busy_ns);
}

/* A sample that waits for unwind rules may be stored a segment after its process ended. That
 * segment has counted the process, and has probably pooled it if any are pooled here. */
static bool is_remnant(const struct life *life, struct pooling pooling)
{
    return life->exit_ns < pooling.since_ns;
}

static void choose_lives(const struct lives *lives, struct pooling pooling)
{
    g_autoptr(GPtrArray) brief = g_ptr_array_new();
    for (uint32_t id = 1; id <= lives->table.count; id++) {
        struct life *life = intern_table_entry(&lives->table, id);
        if (is_remnant(life, pooling)) {
            life->busy_ns = -1;
            life->has_start = false;
        }
        if (life->pid && (life->start_ns >= pooling.since_ns || is_remnant(life, pooling)) &&
            life->exit_ns < life->start_ns + pooling.brief_ns)
            g_ptr_array_add(brief, life);
    }
    g_ptr_array_sort(brief, compare_lives);
    for (size_t i = pooling.kept; i < brief->len; i++)
        ((struct life *)brief->pdata[i])->is_pooled = true;
}

static bool goes_to_pool(const struct lives *lives, const struct dictionary *dictionary,
                         uint32_t process)
{
    return dictionary_process(dictionary, process)->pool || lives_find(lives, process)->is_pooled;
}

static int compare_labels(const void *left, const void *right)
{
    return ORDER(((const struct label *)right)->cpu_ns, ((const struct label *)left)->cpu_ns);
}

/* Returns, by string id, whether pools drop that label. */
static bool *find_rare_labels(const struct batch *batch, const struct dictionary *dictionary,
                              const struct lives *lives)
{
    size_t string_slots = (size_t)dictionary_count(dictionary, ENTRY_STRING) + 1;
    g_autofree uint32_t *numbers = g_new0(uint32_t, string_slots);
    g_autoptr(GArray) labels = g_array_new(FALSE, FALSE, sizeof(struct label));
    for (uint32_t id = dictionary_count(dictionary, ENTRY_PROCESS); id > 0; id--) {
        struct label label = {dictionary_process(dictionary, id)->label, 0};
        if (label.text && !numbers[label.text] && goes_to_pool(lives, dictionary, id))
            numbers[label.text] = g_array_append_val(labels, label)->len;
    }
    for (guint i = 0; labels->len > LABELS_MAX && i < batch->samples->len; i++) {
        const struct sample *sample = &g_array_index(batch->samples, struct sample, i);
        uint32_t process = dictionary_thread(dictionary, sample->thread)->process;
        uint32_t number = numbers[dictionary_process(dictionary, process)->label];
        if (number && !(sample->flags & SAMPLE_OFF_CPU))
            g_array_index(labels, struct label, number - 1).cpu_ns += sample->weight_ns;
    }
    g_array_sort(labels, compare_labels);
    bool *is_rare = g_new0(bool, string_slots);
    for (guint i = LABELS_MAX; i < labels->len; i++)
        is_rare[g_array_index(labels, struct label, i).text] = true;
    return is_rare;
}

/* Returns each process entry's pool, or 0 if it stays as it is. */
static uint32_t *add_pools(const struct batch *batch, struct dictionary *dictionary,
                           const struct lives *lives)
{
    g_autofree bool *is_rare = find_rare_labels(batch, dictionary, lives);
    uint32_t count = dictionary_count(dictionary, ENTRY_PROCESS);
    uint32_t *pools = g_new0(uint32_t, (size_t)count + 1);
    for (uint32_t id = 1; id <= count; id++) {
        if (!goes_to_pool(lives, dictionary, id))
            continue;
        struct process_entry pool = pool_of(dictionary, id);
        uint32_t parent = dictionary_process(dictionary, id)->parent;
        pool.parent =
            pools[parent] ? dictionary_process(dictionary, pools[parent])->parent : parent;
        if (is_rare[pool.label]) {
            pool.label = 0;
            pool.pool = POOL_OF_LABELS;
        }
        pools[id] = dictionary_add_process(dictionary, &pool);
    }
    return pools;
}

/* Returns false if a pool has no use for the event. */
static bool move_event(struct event *event, struct dictionary *dictionary, uint32_t pool)
{
    bool was_pool = dictionary_process(dictionary, event->process)->pool;
    event->process = pool;
    if (event->thread)
        event->thread = pool_add_thread(dictionary, pool, event->thread);
    if (event->kind == EVENT_REGION)
        event->value = MAX(event->value, 1);
    return was_pool || !event_is_lifecycle(event) || event->kind == EVENT_LOAD ||
           event->kind == EVENT_CONNECT;
}

static void move_events(GArray *events, struct dictionary *dictionary, const struct lives *lives,
                        const uint32_t *pools)
{
    guint kept = 0;
    for (guint i = 0; i < events->len; i++) {
        struct event event = g_array_index(events, struct event, i);
        if (event.kind == EVENT_START && !lives_find(lives, event.process)->has_start)
            continue;
        if (!pools[event.process] || event.kind == EVENT_MARK ||
            move_event(&event, dictionary, pools[event.process]))
            g_array_index(events, struct event, kept++) = event;
    }
    g_array_set_size(events, kept);
    for (uint32_t id = 1; id <= lives->table.count; id++) {
        const struct life *life = intern_table_entry(&lives->table, id);
        struct event start = {life->exec_ns, .value = 1, .kind = EVENT_START,
                              .process = pools[life->program]};
        if (life->is_pooled && life->has_start)
            g_array_append_val(events, start);
    }
}

void pools_apply(struct batch *batch, struct dictionary *dictionary, struct pooling pooling)
{
    scoped(lives) lives = lives_new(batch, dictionary);
    choose_lives(lives, pooling);
    g_autofree uint32_t *pools = add_pools(batch, dictionary, lives);
    for (guint i = 0; i < batch->samples->len; i++) {
        struct sample *sample = &g_array_index(batch->samples, struct sample, i);
        uint32_t pool = pools[dictionary_thread(dictionary, sample->thread)->process];
        if (pool)
            sample->thread = pool_add_thread(dictionary, pool, sample->thread);
    }
    move_events(batch->events, dictionary, lives, pools);
}
