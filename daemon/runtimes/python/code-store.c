#include "daemon/runtimes/python/code-store.h"

#include "common/clock.h"
#include "common/stream/intern-table.h"
#include "daemon/capture/bpf/python/records.h"
#include "daemon/os/user-totals.h"

/* The extra time is for samples that are still in the rings. */
#define IDLE_MAX_NS ((int64_t)PYTHON_RESEND_NS + 30 * NS_PER_S)
/*
 * The rate limit on code objects, which take the daemon's time, and on new names, which also go
 * into history. Each byte moves its process's `booked_until_ns` on by BYTE_COST_NS, and each sample
 * moves it back. A process may be BURST_NS ahead. So it gets 8 MB at once, and then 64 KB a second
 * and 8 KB a sample. A user gets USER_FACTOR times that, so that forking gains little, and so that
 * one process cannot use up its user's share.
 */
#define BYTE_COST_NS INT64_C(15625)
#define BURST_NS (125 * NS_PER_S)
#define SAMPLE_CREDIT_NS (125 * NS_PER_MS)
#define NEW_NAME_FACTOR 16
#define USER_FACTOR 4
/* Finding the largest process takes long, so it loses this share of its entries at once. */
#define EVICTED_SHARE 8
/* An entry, with malloc's overhead and its slot in the hash table. */
#define ENTRY_BYTES (sizeof(struct entry) + 40)
#define PROCESS_BYTES (sizeof(struct python_process_codes) + 400)

struct entry {
    uint64_t id; /* must come first: it is the key */
    struct python_code *code;
    int64_t used_ns;
    size_t max_bytes;
    GList link;
};

struct python_process_codes {
    struct python_code_store *store;
    int64_t start_ns;
    uint32_t uid;
    bool has_trampolines;
    int64_t booked_until_ns;
    size_t max_bytes; /* what its code objects could grow to, shared or not */
    GHashTable *by_id;
    GQueue by_use; /* the least recently used entry is first */
};

struct python_code_store {
    size_t max_bytes;
    GHashTable *processes;     /* by PID */
    GHashTable *user_bookings; /* by uid: a `booked_until_ns`, as an int64_t */
    GHashTable *codes;
    struct intern_table hasher; /* used only for its seeded hash */
    struct user_totals totals;
};

static uint32_t owner_of(const struct python_code *code)
{
    return code->module.description.owner_uid;
}

static uint32_t hash_content(const struct python_code_store *store, const struct python_code *code)
{
    const struct intern_table *hasher = &store->hasher;
    uint64_t parts[] = {
        intern_table_hash(hasher, code->function.name, strlen(code->function.name)),
        intern_table_hash(hasher, code->function.file, strlen(code->function.file)),
        intern_table_hash(hasher, code->ranges, code->range_count * sizeof *code->ranges),
        (uint64_t)owner_of(code) << 32 | code->function.line_count,
        code->module.description.file_id,
    };
    return intern_table_hash(hasher, parts, sizeof parts);
}

static guint hash_code(const void *code)
{
    return ((const struct python_code *)code)->hash;
}

static gboolean equal_codes(const void *left, const void *right)
{
    return python_code_equal(left, right);
}

static void unref_code(struct python_code *code)
{
    if (--code->references)
        return;
    g_hash_table_remove(code->store->codes, code);
    user_totals_update(&code->store->totals, owner_of(code), code->bytes, 0);
    python_code_free(code);
}

static void remove_entry(struct python_process_codes *process, struct entry *entry)
{
    g_hash_table_remove(process->by_id, entry);
    g_queue_unlink(&process->by_use, &entry->link);
    process->max_bytes -= entry->max_bytes;
    user_totals_update(&process->store->totals, owner_of(entry->code), ENTRY_BYTES, 0);
    unref_code(entry->code);
    g_free(entry);
}

static void process_free(void *pointer)
{
    struct python_process_codes *process = pointer;
    while (process->by_use.head)
        remove_entry(process, process->by_use.head->data);
    user_totals_update(&process->store->totals, process->uid, PROCESS_BYTES, 0);
    g_hash_table_unref(process->by_id);
    g_free(process);
}

struct python_code_store *python_code_store_new(size_t max_bytes)
{
    struct python_code_store *store = g_new(struct python_code_store, 1);
    store->max_bytes = max_bytes;
    store->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
    store->user_bookings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    store->codes = g_hash_table_new(hash_code, equal_codes);
    intern_table_init(&store->hasher, 1);
    user_totals_init(&store->totals);
    return store;
}

void python_code_store_free(struct python_code_store *store)
{
    g_hash_table_unref(store->processes);
    g_assert(store->totals.bytes == 0);
    g_hash_table_unref(store->user_bookings);
    g_hash_table_unref(store->codes);
    intern_table_clear(&store->hasher);
    user_totals_clear(&store->totals);
    g_free(store);
}

size_t python_code_store_bytes(const struct python_code_store *store)
{
    return store->totals.bytes;
}

static struct python_process_codes *find_process(const struct python_code_store *store,
                                                 uint32_t pid, int64_t start_ns)
{
    struct python_process_codes *process =
        g_hash_table_lookup(store->processes, GUINT_TO_POINTER(pid));
    return process && process->start_ns == start_ns ? process : NULL;
}

static struct python_process_codes *add_process(struct python_code_store *store,
                                                const struct kernel_event *event)
{
    struct python_process_codes *process =
        find_process(store, event->pid, event->runtime_data.start_ns);
    if (process) {
        user_totals_update(&store->totals, process->uid, PROCESS_BYTES, 0);
    } else {
        process = g_new(struct python_process_codes, 1);
        *process = (struct python_process_codes){
            .store = store,
            .start_ns = event->runtime_data.start_ns,
            .by_id = g_hash_table_new(g_int64_hash, g_int64_equal),
        };
        g_hash_table_insert(store->processes, GUINT_TO_POINTER(event->pid), process);
    }
    process->uid = event->runtime_data.uid;
    user_totals_update(&store->totals, process->uid, 0, PROCESS_BYTES);
    return process;
}

/* Returns the largest process of the largest user, or NULL if no process has an entry. */
static struct python_process_codes *largest_process(const struct python_code_store *store)
{
    struct python_process_codes *largest = NULL;
    size_t most_of_user = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, store->processes);
    for (struct python_process_codes *process;
         g_hash_table_iter_next(&each, NULL, (void **)&process);) {
        size_t of_user = user_totals_get(&store->totals, process->uid);
        if (process->by_use.length &&
            (!largest || of_user > most_of_user ||
             (of_user == most_of_user && process->max_bytes > largest->max_bytes))) {
            largest = process;
            most_of_user = of_user;
        }
    }
    return largest;
}

/* Fails if waiting samples hold all of the user's share. */
static bool make_room(struct python_code_store *store, uint32_t uid)
{
    while (!user_totals_has_room(&store->totals, uid, store->max_bytes)) {
        struct python_process_codes *largest = largest_process(store);
        if (!largest ||
            user_totals_get(&store->totals, largest->uid) < user_totals_get(&store->totals, uid))
            return false;
        for (guint left = largest->by_use.length / EVICTED_SHARE + 1; left; left--)
            remove_entry(largest, largest->by_use.head->data);
    }
    return true;
}

static int64_t *booking_of_user(struct python_code_store *store, uint32_t uid)
{
    int64_t *booked_until_ns = g_hash_table_lookup(store->user_bookings, GUINT_TO_POINTER(uid));
    if (!booked_until_ns)
        g_hash_table_insert(store->user_bookings, GUINT_TO_POINTER(uid),
                            booked_until_ns = g_new0(int64_t, 1));
    return booked_until_ns;
}

static bool is_within_rate(struct python_process_codes *process, int64_t now_ns)
{
    return MAX(process->booked_until_ns, *booking_of_user(process->store, process->uid)) <
           now_ns + BURST_NS;
}

static void book(struct python_process_codes *process, size_t bytes, int64_t now_ns)
{
    int64_t cost_ns = (int64_t)bytes * BYTE_COST_NS;
    int64_t *of_user = booking_of_user(process->store, process->uid);
    process->booked_until_ns = MAX(process->booked_until_ns, now_ns) + cost_ns;
    *of_user = MAX(*of_user, now_ns) + cost_ns / USER_FACTOR;
}

/* Takes ownership of `code`. Returns a reference to it, or to an equal one. */
static struct python_code *share_code(struct python_process_codes *process,
                                      struct python_code *code, int64_t now_ns)
{
    struct python_code_store *store = process->store;
    code->hash = hash_content(store, code);
    struct python_code *shared = g_hash_table_lookup(store->codes, code);
    if (shared) {
        python_code_free(code);
    } else {
        book(process, NEW_NAME_FACTOR * (strlen(code->function.name) + strlen(code->function.file)),
             now_ns);
        shared = code;
        shared->store = store;
        g_hash_table_add(store->codes, shared);
        user_totals_update(&store->totals, owner_of(shared), 0, shared->bytes);
    }
    shared->references++;
    return shared;
}

void python_code_store_add(struct python_code_store *store, const struct kernel_event *event)
{
    uint32_t uid = event->runtime_data.uid;
    if (!make_room(store, uid))
        return;
    struct python_process_codes *process = add_process(store, event);
    if (!is_within_rate(process, event->time_ns))
        return;
    book(process, event->runtime_data.content.size, event->time_ns);
    uint64_t id;
    struct python_code *code = python_code_new(&event->runtime_data.content, uid, &id);
    if (!code)
        return;
    code = share_code(process, code, event->time_ns);

    struct entry *entry = g_hash_table_lookup(process->by_id, &id);
    if (entry)
        remove_entry(process, entry);
    entry = g_new(struct entry, 1);
    *entry = (struct entry){id, code, event->time_ns, python_code_max_bytes(code), {.data = entry}};
    g_hash_table_add(process->by_id, entry);
    g_queue_push_tail_link(&process->by_use, &entry->link);
    process->max_bytes += entry->max_bytes;
    user_totals_update(&store->totals, uid, 0, ENTRY_BYTES);
}

struct python_process_codes *python_code_store_sampled(struct python_code_store *store,
                                                       uint32_t pid, int64_t start_ns)
{
    struct python_process_codes *process = find_process(store, pid, start_ns);
    if (process) {
        int64_t *of_user = booking_of_user(store, process->uid);
        process->booked_until_ns = MAX(process->booked_until_ns - SAMPLE_CREDIT_NS, 0);
        *of_user = MAX(*of_user - SAMPLE_CREDIT_NS, 0);
    }
    return process;
}

bool python_process_note_trampolines(struct python_process_codes *process, bool has_trampolines)
{
    return process->has_trampolines |= has_trampolines;
}

struct location *python_code_store_hold(struct python_process_codes *process, uint64_t id,
                                        int64_t position, int64_t time_ns)
{
    struct entry *entry = g_hash_table_lookup(process->by_id, &id);
    if (!entry)
        return NULL;
    entry->used_ns = MAX(entry->used_ns, time_ns);
    g_queue_unlink(&process->by_use, &entry->link);
    g_queue_push_tail_link(&process->by_use, &entry->link);

    struct python_code *code = entry->code;
    size_t bytes = code->bytes;
    struct location *location = python_code_location(code, position);
    if (code->bytes != bytes)
        user_totals_update(&process->store->totals, owner_of(code), bytes, code->bytes);
    code->references++;
    return location;
}

void python_code_store_release(struct location *location)
{
    G_STATIC_ASSERT(offsetof(struct python_code, module) == 0);
    unref_code((struct python_code *)location->module);
}

void python_code_store_forget(struct python_code_store *store, uint32_t pid)
{
    g_hash_table_remove(store->processes, GUINT_TO_POINTER(pid));
}

static gboolean sweep_process(void *, void *pointer, void *now_ns)
{
    struct python_process_codes *process = pointer;
    for (struct entry *oldest; (oldest = g_queue_peek_head(&process->by_use)) &&
                               oldest->used_ns < *(int64_t *)now_ns - IDLE_MAX_NS;)
        remove_entry(process, oldest);
    return !process->by_use.length && process->booked_until_ns <= *(int64_t *)now_ns;
}

static gboolean has_passed(void *, void *booked_until_ns, void *now_ns)
{
    return *(int64_t *)booked_until_ns <= *(int64_t *)now_ns;
}

void python_code_store_sweep(struct python_code_store *store, int64_t now_ns)
{
    g_hash_table_foreach_remove(store->processes, sweep_process, &now_ns);
    g_hash_table_foreach_remove(store->user_bookings, has_passed, &now_ns);
    /* Code objects grow as more of their lines are sampled, so this also enforces the limit. */
    make_room(store, UID_UNKNOWN);
}
