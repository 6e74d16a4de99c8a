#include "daemon/marks/mark-buffer.h"

#include <string.h>

#include "common/clock.h"
#include "daemon/marks/suspension.h"

#define CELLS_A_SECOND 500000
#define ENTRIES_A_SECOND 100000
#define NAMES_A_SECOND 2000
#define THREADS_MAX (2 * MARK_RING_THREADS)
#define OPEN_REGIONS_MAX 8192
#define THREADS_EACH_USER 65536
#define OPEN_REGIONS_EACH_USER 65536
/* So much of a name takes about as much history as an entry does. */
#define NAME_BYTES_AN_ENTRY 8

struct open_region {
    int64_t since_ns;
    char name[MARK_NAME_MAX_BYTES + 1];
};

struct diary {
    struct suspension process;
    GHashTable *threads; /* struct suspension, by tid */
    GHashTable *regions; /* struct open_region, by region_key() */
    GHashTable *names;   /* of the entries */
    GArray *entries;
    struct allowance own;
    struct share *user;
    uint64_t lost;
    bool is_behind;             /* the allowance has left cells unread */
    int64_t misjudged_until_ns; /* samples up to then were classed without those cells */
};

static void free_suspension(void *suspension)
{
    suspension_clear(suspension);
    g_free(suspension);
}

struct diary *diary_new(struct share *user)
{
    struct diary *diary = g_new0(struct diary, 1);
    diary->user = user;
    user->diaries++;
    diary->threads = g_hash_table_new_full(NULL, NULL, NULL, free_suspension);
    diary->regions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    diary->names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    diary->entries = g_array_new(FALSE, FALSE, sizeof(struct diary_entry));
    diary_renew_allowance(diary);
    return diary;
}

void diary_free(struct diary *diary)
{
    diary->user->diaries--;
    diary->user->threads -= g_hash_table_size(diary->threads);
    diary->user->open_regions -= g_hash_table_size(diary->regions);
    suspension_clear(&diary->process);
    g_hash_table_unref(diary->threads);
    g_hash_table_unref(diary->regions);
    g_hash_table_unref(diary->names);
    g_array_unref(diary->entries);
    g_free(diary);
}

void diary_renew_allowance(struct diary *diary)
{
    diary->own = (struct allowance){CELLS_A_SECOND, ENTRIES_A_SECOND, NAMES_A_SECOND};
}

static bool spend(int64_t *own, int64_t *user)
{
    if (*own <= 0 || *user <= 0)
        return false;
    --*own;
    --*user;
    return true;
}

static const char *keep_name(struct diary *diary, const char *name)
{
    char *kept = g_hash_table_lookup(diary->names, name);
    if (kept)
        return kept;
    int64_t cost = (int64_t)strlen(name) / NAME_BYTES_AN_ENTRY;
    if (diary->user->budget <= cost || !spend(&diary->own.names, &diary->user->allowance.names))
        return NULL;
    diary->user->budget -= cost;
    g_hash_table_add(diary->names, kept = g_strdup(name));
    return kept;
}

static void add_entry(struct diary *diary, struct diary_entry entry)
{
    entry.name = keep_name(diary, entry.name[0] ? entry.name : "[unnamed]");
    if (!entry.name || diary->user->budget <= 0 ||
        !spend(&diary->own.entries, &diary->user->allowance.entries)) {
        diary->lost++;
        return;
    }
    diary->user->budget--;
    g_array_append_val(diary->entries, entry);
}

static void *region_key(uint32_t tid, uint32_t depth)
{
    return GSIZE_TO_POINTER((size_t)tid * MARK_REGION_MAX_DEPTH + depth);
}

static void forget_region(struct diary *diary, void *key)
{
    diary->user->open_regions -= g_hash_table_remove(diary->regions, key);
}

/* It takes the place of one whose end was dropped. */
static void begin_region(struct diary *diary, const struct mark_record *record)
{
    void *key = region_key(record->tid, record->depth);
    forget_region(diary, key);
    if (g_hash_table_size(diary->regions) >= OPEN_REGIONS_MAX ||
        diary->user->open_regions >= OPEN_REGIONS_EACH_USER)
        return;
    diary->user->open_regions++;
    struct open_region *region = g_new(struct open_region, 1);
    region->since_ns = record->time_ns;
    g_strlcpy(region->name, record->name, sizeof region->name);
    g_hash_table_insert(diary->regions, key, region);
}

static void end_region(struct diary *diary, const struct mark_record *record)
{
    void *key = region_key(record->tid, record->depth);
    const struct open_region *region = g_hash_table_lookup(diary->regions, key);
    if (region && region->since_ns <= record->time_ns)
        add_entry(diary, (struct diary_entry){EVENT_REGION, record->tid, region->since_ns,
                                              record->time_ns - region->since_ns, region->name});
    else
        diary->lost++;
    forget_region(diary, key);
}

static void change_thread(struct diary *diary, const struct mark_record *record)
{
    void *key = GUINT_TO_POINTER(record->tid);
    struct suspension *thread = g_hash_table_lookup(diary->threads, key);
    if (!thread && (g_hash_table_size(diary->threads) >= THREADS_MAX ||
                    diary->user->threads >= THREADS_EACH_USER)) {
        diary->lost++;
        return;
    }
    if (!thread) {
        g_hash_table_insert(diary->threads, key, thread = g_new0(struct suspension, 1));
        diary->user->threads++;
    }
    suspension_add(thread, record->time_ns, record->kind == MARK_THREAD_SUSPEND);
}

static bool is_change_of_suspension(enum mark_kind kind)
{
    return kind >= MARK_THREAD_SUSPEND && kind <= MARK_PROCESS_RESUME;
}

static void take_record(void *context, const struct mark_record *record)
{
    struct diary *diary = context;
    diary->lost +=
        is_change_of_suspension(record->kind) && record->time_ns < diary->misjudged_until_ns;
    switch (record->kind) {
    case MARK_MOMENT:
        add_entry(diary,
                  (struct diary_entry){EVENT_MARK, record->tid, record->time_ns, 0, record->name});
        break;
    case MARK_BEGIN:
        begin_region(diary, record);
        break;
    case MARK_END:
        end_region(diary, record);
        break;
    case MARK_PROCESS_SUSPEND:
    case MARK_PROCESS_RESUME:
        suspension_add(&diary->process, record->time_ns, record->kind == MARK_PROCESS_SUSPEND);
        break;
    case MARK_THREAD_EXIT:
        for (uint32_t depth = 0; depth < MARK_REGION_MAX_DEPTH; depth++)
            forget_region(diary, region_key(record->tid, depth));
        diary->own.cells -= MARK_REGION_MAX_DEPTH / 4;
        diary->user->allowance.cells -= MARK_REGION_MAX_DEPTH / 4;
        change_thread(diary, record);
        break;
    default:
        change_thread(diary, record);
    }
}

uint32_t diary_read(struct diary *diary, struct ring_reader *reader)
{
    struct allowance *user = &diary->user->allowance;
    int64_t allowed = MIN(diary->own.cells, user->cells);
    uint32_t cells = ring_reader_read(reader, MAX(allowed, 0), take_record, diary);
    diary->is_behind = cells >= allowed;
    diary->own.cells -= cells;
    user->cells -= cells;
    return cells;
}

bool diary_is_suspended(struct diary *diary, uint32_t tid, int64_t time_ns)
{
    struct suspension *thread = g_hash_table_lookup(diary->threads, GUINT_TO_POINTER(tid));
    return suspension_at(&diary->process, time_ns) || (thread && suspension_at(thread, time_ns));
}

int64_t diary_next_change_ns(struct diary *diary, uint32_t tid, int64_t time_ns)
{
    struct suspension *thread = g_hash_table_lookup(diary->threads, GUINT_TO_POINTER(tid));
    int64_t process_ns = suspension_next_change_ns(&diary->process, time_ns);
    int64_t thread_ns = thread ? suspension_next_change_ns(thread, time_ns) : INT64_MAX;
    return MIN(process_ns, thread_ns);
}

const GArray *diary_entries(const struct diary *diary)
{
    return diary->entries;
}

uint64_t diary_turn_page(struct diary *diary, int64_t time_ns)
{
    g_free(g_array_steal(diary->entries, NULL));
    g_hash_table_remove_all(diary->names);
    if (diary->is_behind)
        diary->misjudged_until_ns = clock_boot_ns();
    suspension_forget_before(&diary->process, time_ns, diary->is_behind);
    GHashTableIter each;
    g_hash_table_iter_init(&each, diary->threads);
    for (void *thread; g_hash_table_iter_next(&each, NULL, &thread);) {
        if (suspension_forget_before(thread, time_ns, diary->is_behind))
            continue;
        g_hash_table_iter_remove(&each);
        diary->user->threads--;
    }
    uint64_t lost = diary->lost;
    diary->lost = 0;
    return lost;
}
