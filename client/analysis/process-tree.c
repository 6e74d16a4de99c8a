#include "client/analysis/process-tree.h"

#include "client/analysis/process-events.h"
#include "client/model/container-names.h"
#include "client/model/process-lives.h"
#include "client/model/view-threads.h"
#include "common/compare.h"
#include "common/container-id.h"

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
        .execs = g_array_new(FALSE, FALSE, sizeof(struct process_exec)),
        .libraries = g_array_new(FALSE, FALSE, sizeof(struct process_library)),
    };
    g_ptr_array_add(process_tree->processes, process);
    return process;
}

static void merge_entries(struct process_tree *process_tree, const struct profile *profile)
{
    scoped(process_lives) lives = process_lives_new(profile);
    for (uint32_t id = 0; id < lives->count; id++) {
        const struct process_life *life = &lives->lives[id];
        const struct process_entry *entry =
            dictionary_process(profile->dictionary, life->latest_entry);
        struct process *process = add_process(process_tree, entry->pid);
        process->is_pool = entry->pool;
        process->count = !entry->pool;
        process->start_ns = life->start_ns;
        process->end_ns = life->end_ns;
        process->latest_entry = life->latest_entry;
    }
    for (uint32_t id = 0; id <= dictionary_count(profile->dictionary, ENTRY_PROCESS); id++)
        process_tree->by_entry[id] = process_tree->processes->pdata[lives->of_entry[id]];
}

static void name_processes(struct process_tree *process_tree, struct dictionary *dictionary)
{
    g_autofree uint32_t *containers = container_names_new(dictionary);
    for (guint i = 0; i < process_tree->processes->len; i++) {
        struct process *process = process_tree->processes->pdata[i];
        const struct process_entry *entry = dictionary_process(dictionary, process->latest_entry);
        process->name = dictionary_string(dictionary, entry->name);
        process->label = dictionary_string(dictionary, process_entry_label(entry));
        if (entry->container) {
            process->container = dictionary_string(dictionary, containers[process->latest_entry]);
            g_autofree char *id =
                container_id_without_tag(dictionary_string(dictionary, entry->container));
            process->container_id =
                dictionary_string(dictionary, dictionary_add_string(dictionary, id));
        }
    }
}

static void link_parents(struct process_tree *process_tree, const struct dictionary *dictionary)
{
    for (uint32_t id = 1; id <= dictionary_count(dictionary, ENTRY_PROCESS); id++) {
        const struct process_entry *entry = dictionary_process(dictionary, id);
        struct process *process = process_tree->by_entry[id];
        struct process *parent = process_tree->by_entry[entry->parent];
        g_assert(process && parent);
        process->first_entry = process->first_entry ?: id;
        /* Requiring the parent's entry to come before the child's rules out cycles. */
        if (!process->parent && entry->parent && parent->first_entry < process->first_entry)
            process->parent = parent;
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

static void count_pooled(struct process_tree *process_tree, const struct view *view)
{
    const GArray *events = view->profile->batch->events;
    for (guint i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        struct process *process = process_tree->by_entry[event->process];
        if (process->is_pool && event->kind == EVENT_START && event_touches(event, view->range))
            process->count += MIN(MAX(event->value, 1), INT64_MAX - process->count);
    }
}

static void list_unsampled(struct process_tree *process_tree, const struct view *view)
{
    const struct profile *profile = view->profile;
    for (guint i = 0; i < profile->batch->events->len; i++) {
        const struct event *event = &g_array_index(profile->batch->events, struct event, i);
        struct process *process = process_tree->by_entry[event->process];
        if (event->process && process->count && !process->is_chosen &&
            process->start_ns < view->range.until_ns &&
            (!process->end_ns || process->end_ns >= view->range.since_ns) &&
            selection_has_process(view->filters->selection, profile->dictionary, event->process))
            list_with_ancestors(process);
    }
}

static int compare_starts(const void *left, const void *right)
{
    const struct process *first = *(struct process *const *)left;
    const struct process *second = *(struct process *const *)right;
    if (first->is_pool != second->is_pool)
        return ORDER(first->is_pool, second->is_pool);
    if (first->is_pool)
        return ORDER(second->cpu_ns, first->cpu_ns) ?: strcmp(first->label, second->label);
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
    name_processes(process_tree, view->profile->dictionary);
    link_parents(process_tree, dictionary);
    process_events_read(process_tree, view->profile);
    count_pooled(process_tree, view);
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
