#include "daemon/thinning/events.h"

#include "common/compare.h"
#include "common/stream/intern-table.h"
#include "daemon/thinning/level.h"
#include "daemon/thinning/pools.h"

/* Each program keeps this many marks in a cell, and so does each user of profctl. */
#define MARKS_MAX 256
/* Of those, a mark that is not the latest of its name may take only this many. */
#define REPEATED_MARKS_MAX (MARKS_MAX / 2)

/* Events with the same key become one. */
struct merge {
    struct event key;
    uint64_t value; /* a position among the events, or a count */
};

static struct merge *find_merge(struct intern_table *table, struct event key, bool *is_new)
{
    struct merge merge = {key, 0};
    uint32_t hash = intern_table_hash(table, &key, sizeof key);
    uint32_t id = intern_table_find(table, &key, sizeof key, hash, intern_table_starts_with);
    *is_new = !id;
    return intern_table_entry(table, id ?: intern_table_insert(table, &merge, hash));
}

/* Returns false if the event is never merged. A `cell_ns` of 0 merges only repeats. */
static bool find_key(const struct event *event, const struct dictionary *dictionary,
                     int64_t cell_ns, struct event *key)
{
    bool is_pool = dictionary_process(dictionary, event->process)->pool;
    bool is_count = event->kind == EVENT_LOSS || event->kind == EVENT_THINNED ||
                    (is_pool && event->kind == EVENT_START);
    if (!is_count && !event_is_lifecycle(event))
        return false;
    *key = *event;
    if (is_count || is_pool)
        key->time_ns = key->duration_ns = key->value = key->thread = 0;
    if (is_count && cell_ns)
        key->time_ns = cell_start_ns(event->time_ns, cell_ns);
    return cell_ns || !(is_count || is_pool);
}

static void add_event(struct event *sum, const struct event *event, bool is_pool)
{
    if (!event_is_lifecycle(event)) {
        int64_t until_ns =
            MAX(sum->time_ns + sum->duration_ns, event->time_ns + event->duration_ns);
        sum->time_ns = MIN(sum->time_ns, event->time_ns);
        sum->duration_ns = until_ns - sum->time_ns;
        sum->value += event->value;
    } else if (is_pool && event->kind == EVENT_START) {
        sum->time_ns = MAX(sum->time_ns, event->time_ns);
        sum->value += event->value;
    } else if (event->time_ns > sum->time_ns) {
        *sum = *event;
    }
}

/* A suspension of the machine is stored as a gap for each second. */
static bool extend_gap(struct event *gap, const struct event *next)
{
    if (gap->cause != next->cause || gap->time_ns + gap->duration_ns != next->time_ns)
        return false;
    gap->duration_ns += next->duration_ns;
    return true;
}

static void merge_events(GArray *array, const struct dictionary *dictionary, int64_t cell_ns)
{
    struct event *events = (struct event *)array->data;
    struct intern_table merges;
    intern_table_init(&merges, sizeof(struct merge));
    struct event *gap = NULL;
    guint kept = 0;
    for (guint i = 0; i < array->len; i++) {
        struct event key;
        if (events[i].kind == EVENT_GAP) {
            if (gap && extend_gap(gap, &events[i]))
                continue;
            gap = &events[kept];
        } else if (find_key(&events[i], dictionary, cell_ns, &key)) {
            bool is_new;
            struct merge *merge = find_merge(&merges, key, &is_new);
            if (!is_new) {
                add_event(&events[merge->value], &events[i],
                          dictionary_process(dictionary, key.process)->pool);
                continue;
            }
            merge->value = kept;
        }
        events[kept++] = events[i];
    }
    g_array_set_size(array, kept);
    intern_table_clear(&merges);
}

void events_remove_repeats(GArray *events, const struct dictionary *dictionary)
{
    merge_events(events, dictionary, 0);
}

static int compare_latest_first(const void *left, const void *right)
{
    return ORDER((*(struct event *const *)right)->time_ns, (*(struct event *const *)left)->time_ns);
}

/* A limit for each program and user keeps one from crowding out another's marks. */
static bool admit_mark(struct intern_table *counts, const struct event *mark, uint32_t pool,
                       int64_t cell_ns)
{
    struct event key = {cell_start_ns(mark->time_ns, cell_ns), .process = pool};
    bool is_new;
    if (find_merge(counts, key, &is_new)->value >= MARKS_MAX)
        return false;
    struct event of_name = key;
    of_name.kind = EVENT_MARK;
    of_name.name = mark->name;
    find_merge(counts, of_name, &is_new);
    bool is_latest = is_new;
    struct merge *count = find_merge(counts, key, &is_new);
    if (!is_latest && count->value >= REPEATED_MARKS_MAX)
        return false;
    count->value++;
    return true;
}

/* Returns a pool that those may see who may see the mark. Everyone sees root's marks from profctl.
 */
static uint32_t add_author(struct dictionary *dictionary, const struct event *mark)
{
    if (!mark->process && !mark->value)
        return 0;
    struct process_entry pool = pool_of(dictionary, mark->process);
    if (!mark->process) {
        pool.name = dictionary_add_string(dictionary, "profctl");
        pool.uid = mark->value;
        pool.dumpable = 1;
    }
    return dictionary_add_process(dictionary, &pool);
}

static void limit_marks(GArray *events, struct dictionary *dictionary, int64_t cell_ns)
{
    g_autoptr(GPtrArray) marks = g_ptr_array_new();
    for (guint i = 0; i < events->len; i++)
        if (g_array_index(events, struct event, i).kind == EVENT_MARK)
            g_ptr_array_add(marks, &g_array_index(events, struct event, i));
    g_ptr_array_sort(marks, compare_latest_first);

    struct intern_table counts;
    intern_table_init(&counts, sizeof(struct merge));
    for (guint i = 0; i < marks->len; i++) {
        struct event *mark = marks->pdata[i];
        uint32_t pool = add_author(dictionary, mark);
        if (!admit_mark(&counts, mark, pool, cell_ns))
            *mark = (struct event){mark->time_ns, .value = 1, .kind = EVENT_THINNED,
                                   .cause = THINNED_MARKS, .process = pool};
    }
    intern_table_clear(&counts);
}

void events_thin(GArray *events, struct dictionary *dictionary, int64_t cell_ns)
{
    limit_marks(events, dictionary, cell_ns);
    merge_events(events, dictionary, cell_ns);
}
