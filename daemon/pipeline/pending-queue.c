#include "daemon/pipeline/pending-queue.h"

struct user_share {
    struct sample_charge charge;
    GHashTable *processes; /* struct process_share, by PID */
};

struct process_share {
    size_t bytes; /* a shared mapping table is charged to the first sample that held it */
    GQueue entries;
};

struct entry {
    GList in_queue;   /* its data is the copy */
    GList in_process; /* its data is the entry */
    uint32_t uid;
    size_t bytes;
};

struct pending_queue {
    size_t max_bytes;
    size_t bytes;
    GQueue samples;
    GHashTable *entries; /* by copy */
    GHashTable *users;   /* struct user_share, by uid */
    eviction_handler *handler;
    void *context;
};

static void user_share_free(void *pointer)
{
    struct user_share *user = pointer;
    g_hash_table_unref(user->processes);
    g_free(user);
}

struct pending_queue *pending_queue_new(size_t max_bytes, eviction_handler *handler, void *context)
{
    struct pending_queue *queue = g_new(struct pending_queue, 1);
    *queue = (struct pending_queue){
        .max_bytes = max_bytes,
        .entries = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .users = g_hash_table_new_full(NULL, NULL, NULL, user_share_free),
        .handler = handler,
        .context = context,
    };
    return queue;
}

void pending_queue_free(struct pending_queue *queue)
{
    g_hash_table_unref(queue->entries);
    g_hash_table_unref(queue->users);
    g_free(queue);
}

static struct user_share *find_user(const struct pending_queue *queue, uint32_t uid)
{
    return g_hash_table_lookup(queue->users, GUINT_TO_POINTER(uid));
}

static struct process_share *find_process(const struct user_share *user,
                                          const struct raw_sample *sample)
{
    return user ? g_hash_table_lookup(user->processes, GUINT_TO_POINTER(sample->identity->pid))
                : NULL;
}

/* Returns the share with the most bytes. A tie goes to `own`, the share of the sample that is being
 * added, which may be NULL. */
static struct user_share *largest_user(const struct pending_queue *queue, struct user_share *own)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, queue->users);
    struct user_share *largest = own;
    for (struct user_share *user; g_hash_table_iter_next(&each, NULL, (void **)&user);)
        if (!largest || user->charge.bytes > largest->charge.bytes)
            largest = user;
    return largest;
}

/* Returns the share with the most bytes. A tie goes to `own`, the share of the sample that is being
 * added, which may be NULL. */
static struct process_share *largest_process(const struct user_share *user,
                                             struct process_share *own)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, user->processes);
    struct process_share *largest = own;
    for (struct process_share *process; g_hash_table_iter_next(&each, NULL, (void **)&process);)
        if (!largest || process->bytes > largest->bytes)
            largest = process;
    return largest;
}

static bool make_room(struct pending_queue *queue, const struct raw_sample *sample)
{
    while (queue->bytes >= queue->max_bytes) {
        struct user_share *own_user = find_user(queue, sample->identity->uid);
        struct user_share *user = largest_user(queue, own_user);
        struct process_share *own_process = user == own_user ? find_process(user, sample) : NULL;
        struct process_share *process = largest_process(user, own_process);
        if (process == own_process)
            return false;
        const struct entry *newest = g_queue_peek_tail(&process->entries);
        queue->handler(queue->context, newest->in_queue.data);
        pending_queue_remove(queue, newest->in_queue.data);
    }
    return true;
}

struct raw_sample *pending_queue_add(struct pending_queue *queue, const struct raw_sample *sample)
{
    if (!make_room(queue, sample))
        return NULL;
    uint32_t uid = sample->identity->uid;
    struct user_share *user = find_user(queue, uid);
    if (!user) {
        user = g_new0(struct user_share, 1);
        user->processes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        g_hash_table_insert(queue->users, GUINT_TO_POINTER(uid), user);
    }
    struct process_share *process = find_process(user, sample);
    if (!process) {
        process = g_new0(struct process_share, 1);
        g_hash_table_insert(user->processes, GUINT_TO_POINTER(sample->identity->pid), process);
    }

    size_t before = user->charge.bytes;
    struct raw_sample *copy = raw_sample_copy(sample, &user->charge);
    struct entry *entry = g_new(struct entry, 1);
    *entry = (struct entry){{.data = copy}, {.data = entry}, uid, user->charge.bytes - before};
    g_hash_table_insert(queue->entries, copy, entry);
    g_queue_push_tail_link(&queue->samples, &entry->in_queue);
    g_queue_push_tail_link(&process->entries, &entry->in_process);
    process->bytes += entry->bytes;
    queue->bytes += entry->bytes;
    return copy;
}

void pending_queue_save_progress(struct pending_queue *queue, struct raw_sample *copy,
                                 const struct unwind_cursor *cursor, const struct frame *frames,
                                 size_t count)
{
    if (copy->progress && count > copy->progress->count && queue->bytes >= queue->max_bytes)
        return;
    struct entry *entry = g_hash_table_lookup(queue->entries, copy);
    struct user_share *user = find_user(queue, entry->uid);
    size_t before = user->charge.bytes;
    raw_sample_save_progress(copy, cursor, frames, count);
    size_t growth = user->charge.bytes - before; /* wraps around if the progress has shrunk */
    entry->bytes += growth;
    find_process(user, copy)->bytes += growth;
    queue->bytes += growth;
}

void pending_queue_remove(struct pending_queue *queue, struct raw_sample *copy)
{
    struct entry *entry = g_hash_table_lookup(queue->entries, copy);
    /* This uses the saved uid, because the identity's may have become known since the sample
     * was added. */
    uint32_t uid = entry->uid;
    struct user_share *user = find_user(queue, uid);
    struct process_share *process = find_process(user, copy);
    g_queue_unlink(&queue->samples, &entry->in_queue);
    g_queue_unlink(&process->entries, &entry->in_process);
    process->bytes -= entry->bytes;
    g_hash_table_remove(queue->entries, copy);
    if (!process->entries.length)
        g_hash_table_remove(user->processes, GUINT_TO_POINTER(copy->identity->pid));

    size_t before = user->charge.bytes;
    raw_sample_free(copy);
    queue->bytes -= before - user->charge.bytes;
    if (!g_hash_table_size(user->processes))
        g_hash_table_remove(queue->users, GUINT_TO_POINTER(uid));
}

const GQueue *pending_queue_samples(const struct pending_queue *queue)
{
    return &queue->samples;
}
