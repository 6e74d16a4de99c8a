#include "client/analysis/process-events.h"

#include "common/clock.h"
#include "common/compare.h"
#include "common/search.h"

/* A stream can repeat an exec event, and each copy may be converted to Unix time differently. Execs
 * that are this close count as one. */
#define SAME_EXEC_NS (50 * NS_PER_US)
/* The dynamic loader finishes within this time. A later load was made by the program itself, with
 * dlopen(). */
#define LATE_LOAD_NS (100 * NS_PER_MS)

/* Counts the process's execs at or before `time_ns`. */
static guint count_execs(const struct process *process, int64_t time_ns)
{
    return LOWER_BOUND(i, process->execs->len,
                       g_array_index(process->execs, struct process_exec, i).time_ns <= time_ns);
}

int64_t process_events_last_exec_ns(const struct process *process, int64_t time_ns)
{
    guint count = count_execs(process, MIN(time_ns, INT64_MAX - SAME_EXEC_NS) + SAME_EXEC_NS);
    return count ? g_array_index(process->execs, struct process_exec, count - 1).time_ns : 0;
}

/* Returns the start of the program that the process was running at `time_ns`. */
static int64_t program_start_ns(const struct process *process, int64_t time_ns)
{
    guint count = count_execs(process, time_ns);
    return count ? g_array_index(process->execs, struct process_exec, count - 1).time_ns
                 : process->start_ns;
}

static void add_exec(struct process *process, struct process_exec exec)
{
    guint place = count_execs(process, MIN(exec.time_ns, INT64_MAX - SAME_EXEC_NS) + SAME_EXEC_NS);
    if (!place || g_array_index(process->execs, struct process_exec, place - 1).time_ns <
                      exec.time_ns - SAME_EXEC_NS)
        g_array_insert_val(process->execs, place, exec);
}

static int compare_library_events(const void *left, const void *right, void *context)
{
    const struct process_tree *process_tree = context;
    const struct event *first = *(const struct event *const *)left;
    const struct event *second = *(const struct event *const *)right;
    return ORDER(process_tree->by_entry[first->process]->first_entry,
                 process_tree->by_entry[second->process]->first_entry)
               ?: ORDER(first->name, second->name) ?: ORDER(first->time_ns, second->time_ns);
}

/* `events` are the events of one file in one process, in time order. */
static void add_library(struct process *process, const char *path, const struct event **events,
                        guint count)
{
    struct process_library library = {.path = path};
    guint program = count_execs(process, events[count - 1]->time_ns);
    for (guint i = count; i-- && count_execs(process, events[i]->time_ns) == program;) {
        if (events[i]->kind == EVENT_FIRST_RUN)
            library.first_sample_ns = events[i]->time_ns;
        else if (!events[i]->value)
            library.loaded_ns = events[i]->time_ns;
    }
    library.is_late =
        !process->is_pool &&
        library.loaded_ns - program_start_ns(process, library.loaded_ns) > LATE_LOAD_NS;
    /* Skips a library that a forked child only inherited, and never ran before its exec. */
    if (program == process->execs->len || library.loaded_ns || library.first_sample_ns)
        g_array_append_val(process->libraries, library);
}

static void add_libraries(struct process_tree *process_tree, const struct dictionary *dictionary,
                          GPtrArray *library_events)
{
    g_ptr_array_sort_with_data(library_events, compare_library_events, process_tree);
    const struct event **events = (const struct event **)library_events->pdata;
    for (guint first = 0, end = 0; first < library_events->len; first = end) {
        struct process *process = process_tree->by_entry[events[first]->process];
        while (end < library_events->len && events[end]->name == events[first]->name &&
               process_tree->by_entry[events[end]->process] == process)
            end++;
        add_library(process, dictionary_string(dictionary, events[first]->name), events + first,
                    end - first);
    }
}

void process_events_read(struct process_tree *process_tree, const struct profile *profile)
{
    const struct dictionary *dictionary = profile->dictionary;
    g_autoptr(GPtrArray) of_libraries = g_ptr_array_new();
    for (guint i = 0; i < profile->batch->events->len; i++) {
        struct event *event = &g_array_index(profile->batch->events, struct event, i);
        struct process *process = process_tree->by_entry[event->process];
        const struct process_entry *entry = dictionary_process(dictionary, event->process);
        if (!event->process || event->time_ns < 0)
            continue;
        if (event->kind == EVENT_EXEC && !process->is_pool)
            add_exec(process, (struct process_exec){
                                  dictionary_string(dictionary, entry->name),
                                  dictionary_string(dictionary, process_entry_label(entry)),
                                  event->time_ns});
        else if (event->kind == EVENT_LOAD || event->kind == EVENT_FIRST_RUN)
            g_ptr_array_add(of_libraries, event);
    }
    add_libraries(process_tree, dictionary, of_libraries);
}
