#include "client/analysis/process-tree.h"

#include "common/clock.h"

/* /proc rounds a start down to a clock tick, so two runs of profd may disagree by this much. */
#define SAME_START_NS (20 * NS_PER_MS)
/* An exec that is told again may have been through another conversion to Unix time. */
#define SAME_EXEC_NS (50 * NS_PER_US)
/* The dynamic loader is done by then. */
#define LATE_LOAD_NS (100 * NS_PER_MS)

#define ORDER(left, right) (((left) > (right)) - ((left) < (right)))

static void check_filter(const char *key, const char *, void *processes_only)
{
    if (!g_strv_contains((const char *const[]){"pid", "process", "unit", NULL}, key))
        *(bool *)processes_only = false;
}

bool filters_choose_processes_only(const struct filters *filters)
{
    bool processes_only = true;
    filters_each(filters, check_filter, &processes_only);
    return processes_only;
}

static void check_dropping(const char *key, const char *value, void *processes_only)
{
    if (!g_strv_contains((const char *const[]){"collapse", "highlight", "include-suspended", NULL},
                         key))
        check_filter(key, value, processes_only);
}

/* Filters that drop no sample do not count. */
static bool keeps_whole_processes(const struct filters *filters)
{
    bool processes_only = true;
    filters_each(filters, check_dropping, &processes_only);
    return processes_only;
}

static void life_free(void *pointer)
{
    struct life *life = pointer;
    g_array_unref(life->execs);
    g_array_unref(life->libraries);
    g_free(life);
}

static struct life *add_life(struct lineage *lineage, uint32_t pid)
{
    struct life *life = g_new(struct life, 1);
    *life = (struct life){
        .pid = pid,
        .name = "",
        .execs = g_array_new(FALSE, FALSE, sizeof(struct life_exec)),
        .libraries = g_array_new(FALSE, FALSE, sizeof(struct life_library)),
    };
    g_ptr_array_add(lineage->lives, life);
    return life;
}

static uint32_t parent_pid(const struct dictionary *dictionary, const struct process_entry *entry)
{
    return dictionary_process(dictionary, entry->parent)->pid;
}

/* By PID, then start; those with no start come last. */
static int compare_entries(const void *left, const void *right, void *dictionary)
{
    const struct process_entry *first = dictionary_process(dictionary, *(const uint32_t *)left);
    const struct process_entry *second = dictionary_process(dictionary, *(const uint32_t *)right);
    return ORDER(first->pid, second->pid)
               ?: ORDER((uint64_t)first->start_ns - 1, (uint64_t)second->start_ns - 1);
}

/* By entry; 0 where none is told. */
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

static bool is_newcomer(const struct life *life, const struct process_entry *entry)
{
    return life->pid != entry->pid || (life->end_ns && entry->start_ns > life->end_ns) ||
           (uint64_t)entry->start_ns - (uint64_t)life->start_ns > SAME_START_NS;
}

/* Another user's ancestor has no start, so it is known by its PID and its parent's. */
static void merge_entries(struct lineage *lineage, const struct profile *profile)
{
    const struct dictionary *dictionary = profile->dictionary;
    g_autofree int64_t *ends_ns = find_ends_ns(profile);
    uint32_t count = dictionary_count(dictionary, ENTRY_PROCESS);
    g_autoptr(GArray) ids = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), count);
    for (uint32_t id = 1; id <= count; id++)
        g_array_append_val(ids, id);
    g_array_sort_with_data(ids, compare_entries, (void *)dictionary);

    g_autoptr(GHashTable) by_parent = g_hash_table_new(NULL, NULL);
    struct life *life = lineage->by_entry[0] = add_life(lineage, 0);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t id = g_array_index(ids, uint32_t, i);
        const struct process_entry *entry = dictionary_process(dictionary, id);
        void *parent = GUINT_TO_POINTER(parent_pid(dictionary, entry));
        if (life->pid != entry->pid)
            g_hash_table_remove_all(by_parent);
        if (!entry->start_ns)
            life = g_hash_table_lookup(by_parent, parent) ?: add_life(lineage, entry->pid);
        else if (!i || is_newcomer(life, entry))
            life = add_life(lineage, entry->pid);
        life->start_ns = MAX(life->start_ns, entry->start_ns);
        life->end_ns = MAX(life->end_ns, ends_ns[id]);
        g_hash_table_insert(by_parent, parent, life);
        lineage->by_entry[id] = life;
    }
}

static void name_and_link(struct lineage *lineage, const struct dictionary *dictionary)
{
    g_autoptr(GHashTable) latest = g_hash_table_new(NULL, NULL);
    for (uint32_t id = 1; id <= dictionary_count(dictionary, ENTRY_PROCESS); id++) {
        const struct process_entry *entry = dictionary_process(dictionary, id);
        struct life *life = lineage->by_entry[id];
        struct life *parent = lineage->by_entry[entry->parent];
        g_assert(life && parent);
        life->first_entry = life->first_entry ?: id;
        /* A parent is met before its child, which rules out cycles. */
        if (!life->parent && entry->parent && parent->first_entry < life->first_entry)
            life->parent = parent;
        const struct process_entry *last = g_hash_table_lookup(latest, life);
        if (!last || entry->since_ns >= last->since_ns) {
            g_hash_table_insert(latest, life, (void *)entry);
            life->name = dictionary_string(dictionary, entry->name);
        }
    }
}

/* How many of its execs are no later than `time_ns`. */
static guint count_execs(const struct life *life, int64_t time_ns)
{
    guint low = 0;
    for (guint high = life->execs->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(life->execs, struct life_exec, middle).time_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* When the program that it ran at `time_ns` began. */
static int64_t program_start_ns(const struct life *life, int64_t time_ns)
{
    guint count = count_execs(life, time_ns);
    return count ? g_array_index(life->execs, struct life_exec, count - 1).time_ns : life->start_ns;
}

static void add_exec(struct life *life, struct life_exec exec)
{
    guint place = count_execs(life, MIN(exec.time_ns, INT64_MAX - SAME_EXEC_NS) + SAME_EXEC_NS);
    if (!place || g_array_index(life->execs, struct life_exec, place - 1).time_ns <
                      exec.time_ns - SAME_EXEC_NS)
        g_array_insert_val(life->execs, place, exec);
}

static int compare_library_events(const void *left, const void *right, void *context)
{
    const struct lineage *lineage = context;
    const struct event *first = *(const struct event *const *)left;
    const struct event *second = *(const struct event *const *)right;
    return ORDER(lineage->by_entry[first->process]->first_entry,
                 lineage->by_entry[second->process]->first_entry)
               ?: ORDER(first->name, second->name) ?: ORDER(first->time_ns, second->time_ns);
}

/* `events` are those of one file in one process, by time. */
static void add_library(struct life *life, const char *path, const struct event **events,
                        guint count)
{
    struct life_library library = {.path = path};
    guint program = count_execs(life, events[count - 1]->time_ns);
    for (guint i = count; i-- && count_execs(life, events[i]->time_ns) == program;) {
        if (events[i]->kind == EVENT_FIRST_RUN)
            library.first_sample_ns = events[i]->time_ns;
        else if (!events[i]->value)
            library.loaded_ns = events[i]->time_ns;
    }
    library.is_late = library.loaded_ns - program_start_ns(life, library.loaded_ns) > LATE_LOAD_NS;
    /* What a fork inherited and never ran before its exec says nothing about it. */
    if (program == life->execs->len || library.loaded_ns || library.first_sample_ns)
        g_array_append_val(life->libraries, library);
}

static void add_libraries(struct lineage *lineage, const struct dictionary *dictionary,
                          GPtrArray *told)
{
    g_ptr_array_sort_with_data(told, compare_library_events, lineage);
    const struct event **events = (const struct event **)told->pdata;
    for (guint first = 0, end = 0; first < told->len; first = end) {
        struct life *life = lineage->by_entry[events[first]->process];
        while (end < told->len && events[end]->name == events[first]->name &&
               lineage->by_entry[events[end]->process] == life)
            end++;
        add_library(life, dictionary_string(dictionary, events[first]->name), events + first,
                    end - first);
    }
}

static void read_events(struct lineage *lineage, const struct profile *profile)
{
    const struct dictionary *dictionary = profile->dictionary;
    g_autoptr(GPtrArray) of_libraries = g_ptr_array_new();
    for (guint i = 0; i < profile->batch->events->len; i++) {
        struct event *event = &g_array_index(profile->batch->events, struct event, i);
        struct life *life = lineage->by_entry[event->process];
        uint32_t name = dictionary_process(dictionary, event->process)->name;
        if (!event->process || event->time_ns < 0)
            continue;
        if (event->kind == EVENT_EXEC)
            add_exec(life, (struct life_exec){dictionary_string(dictionary, name), event->time_ns});
        else if (event->kind == EVENT_LOAD || event->kind == EVENT_FIRST_RUN)
            g_ptr_array_add(of_libraries, event);
    }
    add_libraries(lineage, dictionary, of_libraries);
}

static void list_with_ancestors(struct life *life)
{
    life->is_chosen = true;
    for (; life && !life->is_listed; life = life->parent)
        life->is_listed = true;
}

static void list_sampled(struct lineage *lineage, const struct view *view)
{
    const struct profile *profile = view->profile;
    for (guint i = 0; i < profile->batch->samples->len; i++) {
        struct sample sample;
        if (!view_shown_sample(view, i, &sample))
            continue;
        struct life *life =
            lineage->by_entry[dictionary_thread(profile->dictionary, sample.thread)->process];
        *(sample.flags & SAMPLE_OFF_CPU ? &life->off_cpu_ns : &life->cpu_ns) += sample.weight_ns;
        list_with_ancestors(life);
    }
}

static void list_unsampled(struct lineage *lineage, const struct view *view)
{
    const struct profile *profile = view->profile;
    for (guint i = 0; i < profile->batch->events->len; i++) {
        const struct event *event = &g_array_index(profile->batch->events, struct event, i);
        struct life *life = lineage->by_entry[event->process];
        if (event->process && !life->is_chosen && life->start_ns < view->range.until_ns &&
            (!life->end_ns || life->end_ns >= view->range.since_ns) &&
            selection_has_process(view->filters->selection, profile->dictionary, event->process))
            list_with_ancestors(life);
    }
}

static int compare_starts(const void *left, const void *right)
{
    const struct life *first = *(struct life *const *)left;
    const struct life *second = *(struct life *const *)right;
    return ORDER(first->start_ns, second->start_ns) ?: ORDER(first->pid, second->pid);
}

static int compare_loads(const void *left, const void *right)
{
    const struct life_library *first = left;
    const struct life_library *second = right;
    return ORDER(first->loaded_ns, second->loaded_ns) ?: strcmp(first->path, second->path);
}

static void arrange_family(struct lineage *lineage)
{
    g_ptr_array_sort(lineage->lives, compare_starts);
    struct life *first_root = NULL;
    for (guint i = lineage->lives->len; i--;) {
        struct life *life = lineage->lives->pdata[i];
        if (!life->is_listed)
            continue;
        struct life **first = life->parent ? &life->parent->first_child : &first_root;
        life->next_sibling = *first;
        *first = life;
        g_array_sort(life->libraries, compare_loads);
    }
    for (struct life *life = first_root; life;) {
        life->depth = life->parent ? life->parent->depth + 1 : 0;
        g_ptr_array_add(lineage->family, life);
        struct life *next = life->first_child;
        for (; life && !next; life = life->parent)
            next = life->next_sibling;
        life = next;
    }
}

struct lineage *lineage_new(const struct view *view)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    struct lineage *lineage = g_new(struct lineage, 1);
    *lineage = (struct lineage){
        .family = g_ptr_array_new(),
        .lives = g_ptr_array_new_with_free_func(life_free),
        .by_entry = g_new0(struct life *, (size_t)dictionary_count(dictionary, ENTRY_PROCESS) + 1),
    };
    merge_entries(lineage, view->profile);
    name_and_link(lineage, dictionary);
    read_events(lineage, view->profile);
    list_sampled(lineage, view);
    if (keeps_whole_processes(view->filters))
        list_unsampled(lineage, view);
    arrange_family(lineage);
    return lineage;
}

void lineage_free(struct lineage *lineage)
{
    if (!lineage)
        return;
    g_ptr_array_unref(lineage->family);
    g_ptr_array_unref(lineage->lives);
    g_free(lineage->by_entry);
    g_free(lineage);
}

const struct life *lineage_life(const struct lineage *lineage, uint32_t process)
{
    return lineage->by_entry[process];
}
