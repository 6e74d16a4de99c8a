#include "client/analysis/libprofd-warning.h"

#include <string.h>

static guint hash_process(const void *process)
{
    return ((const struct process_entry *)process)->pid;
}

static gboolean is_same_process(const void *left, const void *right)
{
    const struct process_entry *first = left;
    const struct process_entry *second = right;
    return first->pid == second->pid && first->start_ns == second->start_ns;
}

static bool loads_libprofd(const struct dictionary *dictionary, const struct event *event)
{
    if (event->kind != EVENT_LOAD || dictionary_process(dictionary, event->process)->pool)
        return false;
    const char *slash = strrchr(dictionary_string(dictionary, event->name), '/');
    return slash && g_str_has_prefix(slash, "/libprofd.so");
}

/* True if the event shows that the process reached the daemon, or that it no longer has the
 * library. An exec unloads the library, for example in a child that was forked to run another
 * program. */
static bool rules_out_warning(const struct event *event, const struct event *load)
{
    return event->kind == EVENT_CONNECT || event->kind == EVENT_MARK ||
           event->kind == EVENT_REGION ||
           (event->kind == EVENT_EXEC && event->time_ns > load->time_ns);
}

/* Returns a map from each process that loaded libprofd, but never connected, to its latest load
 * event. */
static GHashTable *find_unconnected(const struct dictionary *dictionary, const GArray *events)
{
    GHashTable *unconnected = g_hash_table_new(hash_process, is_same_process);
    for (guint i = 0; i < events->len; i++) {
        struct event *event = &g_array_index(events, struct event, i);
        if (!loads_libprofd(dictionary, event))
            continue;
        const struct process_entry *process = dictionary_process(dictionary, event->process);
        const struct event *known = g_hash_table_lookup(unconnected, process);
        if (!known || known->time_ns < event->time_ns)
            g_hash_table_insert(unconnected, (void *)process, event);
    }
    for (guint i = 0; i < events->len && g_hash_table_size(unconnected); i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        const struct process_entry *process = dictionary_process(dictionary, event->process);
        const struct event *load = g_hash_table_lookup(unconnected, process);
        if (load && rules_out_warning(event, load))
            g_hash_table_remove(unconnected, process);
    }
    return unconnected;
}

GPtrArray *libprofd_warning_find_processes(const struct view *view)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    g_autoptr(GHashTable) unconnected = find_unconnected(dictionary, view->profile->batch->events);
    GPtrArray *found = g_ptr_array_new();
    /* `latest_sample_ns` includes the samples that --region removes. A process that never connected
     * has no regions, so --region hides all of its samples, and the warning then explains why. */
    uint32_t thread_count = dictionary_count(dictionary, ENTRY_THREAD);
    for (uint32_t thread = 1; thread <= thread_count && g_hash_table_size(unconnected); thread++) {
        const struct process_entry *process =
            dictionary_process(dictionary, dictionary_thread(dictionary, thread)->process);
        const struct event *load = g_hash_table_lookup(unconnected, process);
        if (load && view->latest_sample_ns[thread] >= MAX(load->time_ns, 0)) {
            g_hash_table_remove(unconnected, process);
            g_ptr_array_add(found, (void *)process);
        }
    }
    return found;
}
