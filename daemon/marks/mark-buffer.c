#include "daemon/marks/mark-buffer.h"

#include <string.h>

#include "common/clock.h"
#include "daemon/marks/suspension.h"

#define CELLS_PER_SECOND 500000
#define ENTRIES_PER_SECOND 100000
#define NAMES_PER_SECOND 2000
#define THREADS_MAX (2 * MARK_RING_THREADS)
#define OPEN_REGIONS_MAX 8192
#define THREADS_PER_USER 65536
#define OPEN_REGIONS_PER_USER 65536
/* This many bytes of a name take about as much space in history as one entry. */
#define NAME_BYTES_PER_ENTRY 8

struct open_region {
    int64_t since_ns;
    char name[MARK_NAME_MAX_BYTES + 1];
};

struct mark_buffer {
    struct suspension process;
    GHashTable *threads; /* struct suspension, by tid */
    GHashTable *regions; /* struct open_region, by region_key() */
    GHashTable *names;   /* the entries' interned names */
    GArray *entries;
    struct mark_quota quota;
    struct mark_account *user;
    uint64_t lost;
    bool is_behind;         /* the quota ran out, so cells may be unread */
    int64_t stale_until_ns; /* samples up to this time were flagged while cells were unread */
    int64_t kept_since_ns;  /* the time that the last mark_buffer_reset() was given */
};

static void free_suspension(void *suspension)
{
    suspension_clear(suspension);
    g_free(suspension);
}

struct mark_buffer *mark_buffer_new(struct mark_account *user)
{
    struct mark_buffer *buffer = g_new0(struct mark_buffer, 1);
    buffer->user = user;
    user->buffers++;
    buffer->threads = g_hash_table_new_full(NULL, NULL, NULL, free_suspension);
    buffer->regions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    buffer->names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    buffer->entries = g_array_new(FALSE, FALSE, sizeof(struct mark_buffer_entry));
    mark_buffer_refill_quota(buffer);
    return buffer;
}

void mark_buffer_free(struct mark_buffer *buffer)
{
    buffer->user->buffers--;
    buffer->user->threads -= g_hash_table_size(buffer->threads);
    buffer->user->open_regions -= g_hash_table_size(buffer->regions);
    suspension_clear(&buffer->process);
    g_hash_table_unref(buffer->threads);
    g_hash_table_unref(buffer->regions);
    g_hash_table_unref(buffer->names);
    g_array_unref(buffer->entries);
    g_free(buffer);
}

void mark_buffer_refill_quota(struct mark_buffer *buffer)
{
    buffer->quota = (struct mark_quota){CELLS_PER_SECOND, ENTRIES_PER_SECOND, NAMES_PER_SECOND};
}

static bool spend(int64_t *own, int64_t *user)
{
    if (*own <= 0 || *user <= 0)
        return false;
    --*own;
    --*user;
    return true;
}

static const char *intern_name(struct mark_buffer *buffer, const char *name)
{
    char *kept = g_hash_table_lookup(buffer->names, name);
    if (kept)
        return kept;
    int64_t cost = (int64_t)strlen(name) / NAME_BYTES_PER_ENTRY;
    if (buffer->user->history_credit <= cost ||
        !spend(&buffer->quota.names, &buffer->user->quota.names))
        return NULL;
    buffer->user->history_credit -= cost;
    g_hash_table_add(buffer->names, kept = g_strdup(name));
    return kept;
}

static void add_entry(struct mark_buffer *buffer, struct mark_buffer_entry entry)
{
    entry.name = intern_name(buffer, entry.name[0] ? entry.name : "[unnamed]");
    if (!entry.name || buffer->user->history_credit <= 0 ||
        !spend(&buffer->quota.entries, &buffer->user->quota.entries)) {
        buffer->lost++;
        return;
    }
    buffer->user->history_credit--;
    g_array_append_val(buffer->entries, entry);
}

static void *region_key(uint32_t tid, uint32_t depth)
{
    return GSIZE_TO_POINTER((size_t)tid * MARK_REGION_MAX_DEPTH + depth);
}

static void remove_region(struct mark_buffer *buffer, void *key)
{
    buffer->user->open_regions -= g_hash_table_remove(buffer->regions, key);
}

/* If the thread already has an open region at this depth, that region's end record was dropped, and
 * the new region replaces it. */
static void begin_region(struct mark_buffer *buffer, const struct mark_record *record)
{
    void *key = region_key(record->tid, record->depth);
    remove_region(buffer, key);
    if (g_hash_table_size(buffer->regions) >= OPEN_REGIONS_MAX ||
        buffer->user->open_regions >= OPEN_REGIONS_PER_USER)
        return;
    buffer->user->open_regions++;
    struct open_region *region = g_new(struct open_region, 1);
    region->since_ns = record->time_ns;
    g_strlcpy(region->name, record->name, sizeof region->name);
    g_hash_table_insert(buffer->regions, key, region);
}

static void end_region(struct mark_buffer *buffer, const struct mark_record *record)
{
    void *key = region_key(record->tid, record->depth);
    const struct open_region *region = g_hash_table_lookup(buffer->regions, key);
    if (region && region->since_ns <= record->time_ns)
        add_entry(buffer,
                  (struct mark_buffer_entry){EVENT_REGION, record->tid, region->since_ns,
                                             record->time_ns - region->since_ns, region->name});
    else
        buffer->lost++;
    remove_region(buffer, key);
}

static void add_thread_change(struct mark_buffer *buffer, const struct mark_record *record)
{
    void *key = GUINT_TO_POINTER(record->tid);
    struct suspension *thread = g_hash_table_lookup(buffer->threads, key);
    if (!thread && (g_hash_table_size(buffer->threads) >= THREADS_MAX ||
                    buffer->user->threads >= THREADS_PER_USER)) {
        buffer->lost++;
        return;
    }
    if (!thread) {
        g_hash_table_insert(buffer->threads, key, thread = g_new0(struct suspension, 1));
        buffer->user->threads++;
    }
    suspension_add(thread, record->time_ns, record->kind == MARK_THREAD_SUSPEND);
}

static bool is_suspension_change(enum mark_kind kind)
{
    return kind >= MARK_THREAD_SUSPEND && kind <= MARK_PROCESS_RESUME;
}

static void handle_record(void *context, const struct mark_record *record)
{
    struct mark_buffer *buffer = context;
    buffer->lost += is_suspension_change(record->kind) && record->time_ns < buffer->stale_until_ns;
    switch (record->kind) {
    case MARK_MOMENT:
        add_entry(buffer, (struct mark_buffer_entry){EVENT_MARK, record->tid, record->time_ns, 0,
                                                     record->name});
        break;
    case MARK_BEGIN:
        begin_region(buffer, record);
        break;
    case MARK_END:
        end_region(buffer, record);
        break;
    case MARK_PROCESS_SUSPEND:
    case MARK_PROCESS_RESUME:
        suspension_add(&buffer->process, record->time_ns, record->kind == MARK_PROCESS_SUSPEND);
        break;
    case MARK_THREAD_EXIT:
        for (uint32_t depth = 0; depth < MARK_REGION_MAX_DEPTH; depth++)
            remove_region(buffer, region_key(record->tid, depth));
        buffer->quota.cells -= MARK_REGION_MAX_DEPTH / 4;
        buffer->user->quota.cells -= MARK_REGION_MAX_DEPTH / 4;
        add_thread_change(buffer, record);
        break;
    default:
        add_thread_change(buffer, record);
    }
}

uint32_t mark_buffer_read(struct mark_buffer *buffer, struct ring_reader *reader)
{
    struct mark_quota *user = &buffer->user->quota;
    int64_t allowed = MIN(buffer->quota.cells, user->cells);
    uint32_t cells = ring_reader_read(reader, MAX(allowed, 0), handle_record, buffer);
    buffer->is_behind = cells >= allowed;
    buffer->quota.cells -= cells;
    user->cells -= cells;
    return cells;
}

bool mark_buffer_is_suspended(struct mark_buffer *buffer, uint32_t tid, int64_t time_ns)
{
    struct suspension *thread = g_hash_table_lookup(buffer->threads, GUINT_TO_POINTER(tid));
    return suspension_at(&buffer->process, time_ns) || (thread && suspension_at(thread, time_ns));
}

bool mark_buffer_has_recent_change(struct mark_buffer *buffer)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, buffer->threads);
    for (void *thread; g_hash_table_iter_next(&each, NULL, &thread);)
        if (suspension_next_change_ns(thread, buffer->kept_since_ns) != INT64_MAX)
            return true;
    return suspension_next_change_ns(&buffer->process, buffer->kept_since_ns) != INT64_MAX;
}

int64_t mark_buffer_next_change_ns(struct mark_buffer *buffer, uint32_t tid, int64_t time_ns)
{
    struct suspension *thread = g_hash_table_lookup(buffer->threads, GUINT_TO_POINTER(tid));
    int64_t process_ns = suspension_next_change_ns(&buffer->process, time_ns);
    int64_t thread_ns = thread ? suspension_next_change_ns(thread, time_ns) : INT64_MAX;
    return MIN(process_ns, thread_ns);
}

const GArray *mark_buffer_entries(const struct mark_buffer *buffer)
{
    return buffer->entries;
}

uint64_t mark_buffer_reset(struct mark_buffer *buffer, int64_t time_ns)
{
    g_free(g_array_steal(buffer->entries, NULL));
    g_hash_table_remove_all(buffer->names);
    if (buffer->is_behind)
        buffer->stale_until_ns = clock_boot_ns();
    buffer->kept_since_ns = time_ns;
    suspension_drop_before(&buffer->process, time_ns, buffer->is_behind);
    GHashTableIter each;
    g_hash_table_iter_init(&each, buffer->threads);
    for (void *thread; g_hash_table_iter_next(&each, NULL, &thread);) {
        if (suspension_drop_before(thread, time_ns, buffer->is_behind))
            continue;
        g_hash_table_iter_remove(&each);
        buffer->user->threads--;
    }
    uint64_t lost = buffer->lost;
    buffer->lost = 0;
    return lost;
}
