#include "client/model/process-lives.h"

#include "common/clock.h"
#include "common/compare.h"
#include "common/stream/intern-table.h"

/* Entries with one PID are the same process if their start times are this close. /proc rounds a
 * start time down to a clock tick, so two runs of profd may disagree. */
#define SAME_START_NS (20 * NS_PER_MS)

/* Orders by PID and then by start time. Entries with no start time come last. */
static int compare_entries(const void *left, const void *right, void *dictionary)
{
    const struct process_entry *first = dictionary_process(dictionary, *(const uint32_t *)left);
    const struct process_entry *second = dictionary_process(dictionary, *(const uint32_t *)right);
    return ORDER(first->pid, second->pid)
               ?: ORDER((uint64_t)first->start_ns - 1, (uint64_t)second->start_ns - 1);
}

static GArray *sort_entries(const struct dictionary *dictionary)
{
    uint32_t count = dictionary_count(dictionary, ENTRY_PROCESS);
    GArray *ids = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), count);
    for (uint32_t id = 1; id <= count; id++)
        if (!dictionary_process(dictionary, id)->pool)
            g_array_append_val(ids, id);
    g_array_sort_with_data(ids, compare_entries, (void *)dictionary);
    return ids;
}

/* Returns the exit time for each dictionary process entry, or 0 if there is no exit event. */
static int64_t *find_ends_ns(const struct profile *profile)
{
    const GArray *events = profile->batch->events;
    int64_t *ends_ns =
        g_new0(int64_t, (size_t)dictionary_count(profile->dictionary, ENTRY_PROCESS) + 1);
    for (guint i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        if (event->kind == EVENT_EXIT)
            ends_ns[event->process] = MAX(ends_ns[event->process], event->time_ns);
    }
    return ends_ns;
}

static bool starts_later(const struct process_entry *entry, const struct process_life *life)
{
    return (life->end_ns && entry->start_ns > life->end_ns) ||
           (uint64_t)entry->start_ns - (uint64_t)life->start_ns > SAME_START_NS;
}

static void add_entry(struct process_life *life, const struct dictionary *dictionary, uint32_t id,
                      int64_t end_ns)
{
    const struct process_entry *entry = dictionary_process(dictionary, id);
    int64_t latest_ns = dictionary_process(dictionary, life->latest_entry)->since_ns;
    life->start_ns = MAX(life->start_ns, entry->start_ns);
    life->end_ns = MAX(life->end_ns, end_ns);
    if (!life->latest_entry ||
        (ORDER(entry->since_ns, latest_ns) ?: ORDER(id, life->latest_entry)) > 0)
        life->latest_entry = id;
}

struct pool_life {
    uint32_t parent; /* a life */
    uint32_t name;
    uint32_t label;
    uint32_t uid;
    uint32_t cgroup;
    uint32_t container;
    uint32_t life; /* not part of the key */
};

/* A pool gets a new entry whenever its parent does. A parent's id is lower than its children's. */
static void add_pools(struct process_lives *lives, const struct dictionary *dictionary)
{
    const size_t key_bytes = offsetof(struct pool_life, life);
    struct intern_table pools;
    intern_table_init(&pools, sizeof(struct pool_life));
    for (uint32_t id = 1; id <= dictionary_count(dictionary, ENTRY_PROCESS); id++) {
        const struct process_entry *entry = dictionary_process(dictionary, id);
        if (!entry->pool)
            continue;
        struct pool_life key = {lives->of_entry[entry->parent],
                                entry->name,
                                entry->label,
                                entry->uid,
                                entry->cgroup,
                                entry->container,
                                lives->count};
        uint32_t hash = intern_table_hash(&pools, &key, key_bytes);
        uint32_t found = intern_table_find(&pools, &key, key_bytes, hash, intern_table_starts_with);
        lives->count += !found;
        const struct pool_life *pool =
            intern_table_entry(&pools, found ?: intern_table_insert(&pools, &key, hash));
        lives->of_entry[id] = pool->life;
        lives->lives[pool->life].latest_entry = id;
    }
    intern_table_clear(&pools);
}

/* An ancestor that belongs to another user has no start time, so it is identified by its PID and
 * its parent's PID. */
struct process_lives *process_lives_new(const struct profile *profile)
{
    const struct dictionary *dictionary = profile->dictionary;
    g_autofree int64_t *ends_ns = find_ends_ns(profile);
    g_autoptr(GArray) ids = sort_entries(dictionary);
    size_t slots = (size_t)dictionary_count(dictionary, ENTRY_PROCESS) + 1;
    struct process_lives *lives = g_new(struct process_lives, 1);
    *lives = (struct process_lives){
        .lives = g_new0(struct process_life, slots),
        .count = 1,
        .of_entry = g_new0(uint32_t, slots),
    };
    g_autoptr(GHashTable) by_parent = g_hash_table_new(NULL, NULL);
    uint32_t life = 0;
    for (guint i = 0; i < ids->len; i++) {
        uint32_t id = g_array_index(ids, uint32_t, i);
        const struct process_entry *entry = dictionary_process(dictionary, id);
        void *parent = GUINT_TO_POINTER(dictionary_process(dictionary, entry->parent)->pid);
        bool is_new_pid =
            !life ||
            dictionary_process(dictionary, lives->lives[life].latest_entry)->pid != entry->pid;
        if (is_new_pid)
            g_hash_table_remove_all(by_parent);
        if (!entry->start_ns)
            life = GPOINTER_TO_UINT(g_hash_table_lookup(by_parent, parent)) ?: lives->count++;
        else if (is_new_pid || starts_later(entry, &lives->lives[life]))
            life = lives->count++;
        add_entry(&lives->lives[life], dictionary, id, ends_ns[id]);
        g_hash_table_insert(by_parent, parent, GUINT_TO_POINTER(life));
        lives->of_entry[id] = life;
    }
    add_pools(lives, dictionary);
    return lives;
}

void process_lives_free(struct process_lives *lives)
{
    if (!lives)
        return;
    g_free(lives->lives);
    g_free(lives->of_entry);
    g_free(lives);
}
