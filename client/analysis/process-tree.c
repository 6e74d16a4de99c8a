#include "client/analysis/process-tree.h"

#include "client/analysis/process-events.h"
#include "client/model/view-threads.h"
#include "common/clock.h"
#include "common/compare.h"

/* Entries with one PID are the same process if their start times are this close. /proc rounds a
 * start time down to a clock tick, so two runs of profd may disagree. */
#define SAME_START_NS (20 * NS_PER_MS)

static void process_free(void *pointer)
{
    struct process *process = pointer;
    g_array_unref(process->execs);
    g_array_unref(process->libraries);
    g_free(process);
}

static struct process *add_process(struct process_tree *process_tree, uint32_t pid)
{
    struct process *process = g_new(struct process, 1);
    *process = (struct process){
        .pid = pid,
        .name = "",
        .execs = g_array_new(FALSE, FALSE, sizeof(struct process_exec)),
        .libraries = g_array_new(FALSE, FALSE, sizeof(struct process_library)),
    };
    g_ptr_array_add(process_tree->processes, process);
    return process;
}

static uint32_t parent_pid(const struct dictionary *dictionary, const struct process_entry *entry)
{
    return dictionary_process(dictionary, entry->parent)->pid;
}

/* Orders by PID and then by start time. Entries with no start time come last. */
static int compare_entries(const void *left, const void *right, void *dictionary)
{
    const struct process_entry *first = dictionary_process(dictionary, *(const uint32_t *)left);
    const struct process_entry *second = dictionary_process(dictionary, *(const uint32_t *)right);
    return ORDER(first->pid, second->pid)
               ?: ORDER((uint64_t)first->start_ns - 1, (uint64_t)second->start_ns - 1);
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

static bool is_different_process(const struct process *process, const struct process_entry *entry)
{
    return process->pid != entry->pid || (process->end_ns && entry->start_ns > process->end_ns) ||
           (uint64_t)entry->start_ns - (uint64_t)process->start_ns > SAME_START_NS;
}

/* Creates one struct process for all entries of the same process. An ancestor that belongs to
 * another user has no start time, so it is identified by its PID and its parent's PID. */
static void merge_entries(struct process_tree *process_tree, const struct profile *profile)
{
    const struct dictionary *dictionary = profile->dictionary;
    g_autofree int64_t *ends_ns = find_ends_ns(profile);
    uint32_t count = dictionary_count(dictionary, ENTRY_PROCESS);
    g_autoptr(GArray) ids = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), count);
    for (uint32_t id = 1; id <= count; id++)
        g_array_append_val(ids, id);
    g_array_sort_with_data(ids, compare_entries, (void *)dictionary);

    g_autoptr(GHashTable) by_parent = g_hash_table_new(NULL, NULL);
    struct process *process = process_tree->by_entry[0] = add_process(process_tree, 0);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t id = g_array_index(ids, uint32_t, i);
        const struct process_entry *entry = dictionary_process(dictionary, id);
        void *parent = GUINT_TO_POINTER(parent_pid(dictionary, entry));
        if (process->pid != entry->pid)
            g_hash_table_remove_all(by_parent);
        if (!entry->start_ns)
            process =
                g_hash_table_lookup(by_parent, parent) ?: add_process(process_tree, entry->pid);
        else if (!i || is_different_process(process, entry))
            process = add_process(process_tree, entry->pid);
        process->start_ns = MAX(process->start_ns, entry->start_ns);
        process->end_ns = MAX(process->end_ns, ends_ns[id]);
        g_hash_table_insert(by_parent, parent, process);
        process_tree->by_entry[id] = process;
    }
}

static void name_and_link(struct process_tree *process_tree, const struct dictionary *dictionary)
{
    g_autoptr(GHashTable) latest = g_hash_table_new(NULL, NULL);
    for (uint32_t id = 1; id <= dictionary_count(dictionary, ENTRY_PROCESS); id++) {
        const struct process_entry *entry = dictionary_process(dictionary, id);
        struct process *process = process_tree->by_entry[id];
        struct process *parent = process_tree->by_entry[entry->parent];
        g_assert(process && parent);
        process->first_entry = process->first_entry ?: id;
        /* Requiring the parent's entry to come before the child's rules out cycles. */
        if (!process->parent && entry->parent && parent->first_entry < process->first_entry)
            process->parent = parent;
        const struct process_entry *last = g_hash_table_lookup(latest, process);
        if (!last || entry->since_ns >= last->since_ns) {
            g_hash_table_insert(latest, process, (void *)entry);
            process->name = dictionary_string(dictionary, entry->name);
        }
    }
}

static void list_with_ancestors(struct process *process)
{
    process->is_chosen = true;
    for (; process && !process->is_listed; process = process->parent)
        process->is_listed = true;
}

static void list_sampled(struct process_tree *process_tree, const struct view *view)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    g_autofree struct thread_total *totals = view_thread_totals(view);
    for (uint32_t thread = dictionary_count(dictionary, ENTRY_THREAD); thread > 0; thread--) {
        if (!totals[thread].samples)
            continue;
        struct process *process =
            process_tree->by_entry[dictionary_thread(dictionary, thread)->process];
        process->cpu_ns += totals[thread].cpu_ns;
        process->off_cpu_ns += totals[thread].off_cpu_ns;
        list_with_ancestors(process);
    }
}

static void list_unsampled(struct process_tree *process_tree, const struct view *view)
{
    const struct profile *profile = view->profile;
    for (guint i = 0; i < profile->batch->events->len; i++) {
        const struct event *event = &g_array_index(profile->batch->events, struct event, i);
        struct process *process = process_tree->by_entry[event->process];
        if (event->process && !process->is_chosen && process->start_ns < view->range.until_ns &&
            (!process->end_ns || process->end_ns >= view->range.since_ns) &&
            selection_has_process(view->filters->selection, profile->dictionary, event->process))
            list_with_ancestors(process);
    }
}

static int compare_starts(const void *left, const void *right)
{
    const struct process *first = *(struct process *const *)left;
    const struct process *second = *(struct process *const *)right;
    return ORDER(first->start_ns, second->start_ns) ?: ORDER(first->pid, second->pid);
}

static int compare_loads(const void *left, const void *right)
{
    const struct process_library *first = left;
    const struct process_library *second = right;
    return ORDER(first->loaded_ns, second->loaded_ns) ?: strcmp(first->path, second->path);
}

static void arrange_listed(struct process_tree *process_tree)
{
    g_ptr_array_sort(process_tree->processes, compare_starts);
    struct process *first_root = NULL;
    for (guint i = process_tree->processes->len; i--;) {
        struct process *process = process_tree->processes->pdata[i];
        if (!process->is_listed)
            continue;
        struct process **first = process->parent ? &process->parent->first_child : &first_root;
        process->next_sibling = *first;
        *first = process;
        g_array_sort(process->libraries, compare_loads);
    }
    for (struct process *process = first_root; process;) {
        process->depth = process->parent ? process->parent->depth + 1 : 0;
        g_ptr_array_add(process_tree->listed, process);
        struct process *next = process->first_child;
        for (; process && !next; process = process->parent)
            next = process->next_sibling;
        process = next;
    }
}

struct process_tree *process_tree_new(const struct view *view)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    struct process_tree *process_tree = g_new(struct process_tree, 1);
    *process_tree = (struct process_tree){
        .listed = g_ptr_array_new(),
        .processes = g_ptr_array_new_with_free_func(process_free),
        .by_entry =
            g_new0(struct process *, (size_t)dictionary_count(dictionary, ENTRY_PROCESS) + 1),
    };
    merge_entries(process_tree, view->profile);
    name_and_link(process_tree, dictionary);
    process_events_read(process_tree, view->profile);
    list_sampled(process_tree, view);
    if (filters_keep_whole_processes(view->filters))
        list_unsampled(process_tree, view);
    arrange_listed(process_tree);
    return process_tree;
}

void process_tree_free(struct process_tree *process_tree)
{
    if (!process_tree)
        return;
    g_ptr_array_unref(process_tree->listed);
    g_ptr_array_unref(process_tree->processes);
    g_free(process_tree->by_entry);
    g_free(process_tree);
}

const struct process *process_tree_find(const struct process_tree *process_tree, uint32_t process)
{
    return process_tree->by_entry[process];
}
