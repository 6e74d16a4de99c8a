#include "daemon/pipeline/lifecycle-events.h"

#include <string.h>

struct noted_event {
    struct event event;
    struct identity *identity;
};

/* What the current segment already says about one process. */
struct reported {
    int64_t start_ns;
    bool has_start; /* its fork or exec happened in this segment */
    bool has_libraries;
    uint32_t mappings_version; /* of the process, when its libraries were reported */
};

struct lifecycle_events {
    struct interner *interner;
    struct process_table *processes;
    GArray *noted;
    GHashTable *reported; /* by PID */
    uint32_t generation;  /* of the dictionary that `reported` is about */
};

static void noted_event_clear(void *pointer)
{
    identity_unref(((struct noted_event *)pointer)->identity);
}

struct lifecycle_events *lifecycle_events_new(struct interner *interner,
                                              struct process_table *processes)
{
    struct lifecycle_events *lifecycle = g_new(struct lifecycle_events, 1);
    *lifecycle = (struct lifecycle_events){interner, processes,
                                           g_array_new(FALSE, FALSE, sizeof(struct noted_event)),
                                           g_hash_table_new_full(NULL, NULL, NULL, g_free), 0};
    g_array_set_clear_func(lifecycle->noted, noted_event_clear);
    return lifecycle;
}

void lifecycle_events_free(struct lifecycle_events *lifecycle)
{
    g_array_unref(lifecycle->noted);
    g_hash_table_unref(lifecycle->reported);
    g_free(lifecycle);
}

static void note(struct lifecycle_events *lifecycle, struct identity *identity,
                 enum event_kind kind, int64_t time_ns, const char *path)
{
    bool earlier = kind == EVENT_LOAD && !time_ns;
    struct noted_event noted = {
        .event.kind = kind,
        .event.time_ns = earlier ? identity->start_ns : time_ns,
        .event.value = earlier,
        .event.name = dictionary_add_string(interner_dictionary(lifecycle->interner), path),
        .identity = identity_ref(identity),
    };
    g_array_append_val(lifecycle->noted, noted);
}

static const char *file_path(const struct module *module)
{
    const struct module_description *description = &module->description;
    return description->kind == MODULE_FILE ? description->path : NULL;
}

static bool add_library(struct process *process, const char *path, int64_t mapped_ns)
{
    return path && process_add_library(process, path, mapped_ns);
}

/* Nothing counts as reported in a new segment, or for a new process that has reused the PID. */
static struct reported *find_reported(struct lifecycle_events *lifecycle,
                                      const struct process *process)
{
    if (lifecycle->generation != interner_generation(lifecycle->interner)) {
        lifecycle->generation = interner_generation(lifecycle->interner);
        g_hash_table_remove_all(lifecycle->reported);
    }
    void *pid = GUINT_TO_POINTER(process->identity->pid);
    struct reported *reported = g_hash_table_lookup(lifecycle->reported, pid);
    if (!reported || reported->start_ns != process->identity->start_ns) {
        reported = g_new(struct reported, 1);
        *reported = (struct reported){.start_ns = process->identity->start_ns};
        g_hash_table_insert(lifecycle->reported, pid, reported);
    }
    return reported;
}

void lifecycle_events_forget(struct lifecycle_events *lifecycle, uint32_t pid)
{
    g_hash_table_remove(lifecycle->reported, GUINT_TO_POINTER(pid));
}

static void emit_libraries(struct lifecycle_events *lifecycle, struct process *process)
{
    if (!process->libraries)
        process->libraries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    size_t count = 0;
    const struct mapping *mappings = mapping_table_all(process->mappings, &count);
    for (size_t i = 0; i < count; i++)
        add_library(process, file_path(mappings[i].module), mappings[i].mapped_ns);

    GHashTableIter each;
    const char *path = NULL;
    const struct library *library = NULL;
    g_hash_table_iter_init(&each, process->libraries);
    while (g_hash_table_iter_next(&each, (void **)&path, (void **)&library)) {
        note(lifecycle, process->identity, EVENT_LOAD, library->loaded_ns, path);
        if (library->first_run_ns)
            note(lifecycle, process->identity, EVENT_FIRST_RUN, library->first_run_ns, path);
    }
    struct reported *reported = find_reported(lifecycle, process);
    reported->has_libraries = true;
    reported->mappings_version = process->mappings_version;
}

void lifecycle_events_emit_all(struct lifecycle_events *lifecycle, struct process *process)
{
    struct identity *identity = process->identity;
    note(lifecycle, identity, EVENT_START, identity->start_ns, NULL);
    if (process->exec_ns)
        note(lifecycle, identity, EVENT_EXEC, process->exec_ns, NULL);
    /* A pending sample can be stored in the segment after its process's exit. */
    if (process->exit_ns)
        note(lifecycle, identity, EVENT_EXIT, process->exit_ns, NULL);
    emit_libraries(lifecycle, process);
}

void lifecycle_events_note_change(struct lifecycle_events *lifecycle, struct process_change change,
                                  int64_t time_ns)
{
    struct process *process = change.process;
    if (change.kind == EVENT_UNKNOWN || !process->watched)
        return;
    if (change.kind != EVENT_LOAD) {
        note(lifecycle, process->identity, change.kind, time_ns, NULL);
        find_reported(lifecycle, process)->has_start = true;
        return;
    }
    /* A process's loads are reported only after it has been sampled. Otherwise, loads would make up
     * most of history. */
    const char *path = file_path(change.loaded);
    if (process->libraries && add_library(process, path, time_ns))
        note(lifecycle, process->identity, EVENT_LOAD, time_ns, path);
}

static struct process *find_process(const struct lifecycle_events *lifecycle,
                                    const struct identity *identity)
{
    struct process *process = process_table_find(lifecycle->processes, identity->pid);
    return process && process->identity->start_ns == identity->start_ns ? process : NULL;
}

void lifecycle_events_note_sample(struct lifecycle_events *lifecycle, struct identity *identity,
                                  const struct frame_list *frames, int64_t time_ns)
{
    struct process *process = find_process(lifecycle, identity);
    if (identity->exit_ns)
        note(lifecycle, identity, EVENT_EXIT, identity->exit_ns, NULL);
    if (!process || process->exec_ns > time_ns)
        return;
    const struct reported *reported = find_reported(lifecycle, process);
    if (!reported->has_libraries || reported->mappings_version != process->mappings_version ||
        !process->libraries) {
        if (reported->has_start)
            emit_libraries(lifecycle, process);
        else
            lifecycle_events_emit_all(lifecycle, process);
    }

    for (size_t i = 0; i < frames->count; i++) {
        const struct module *module = frames->frames[i].location->module;
        if (i && module == frames->frames[i - 1].location->module)
            continue;
        const char *path = file_path(module);
        struct library *library = path ? g_hash_table_lookup(process->libraries, path) : NULL;
        /* A pending sample can arrive after samples that were taken later. */
        if (library && (!library->first_run_ns || time_ns < library->first_run_ns)) {
            library->first_run_ns = time_ns;
            note(lifecycle, identity, EVENT_FIRST_RUN, time_ns, path);
        }
    }
}

/* Whether the event is the exit of a process that is still running. The kernel reports such an exit
 * when a process execs a setuid program. */
static bool is_false_exit(const struct lifecycle_events *lifecycle, const struct noted_event *noted)
{
    const struct process *process = find_process(lifecycle, noted->identity);
    return noted->event.kind == EVENT_EXIT && process && process->exit_ns != noted->event.time_ns;
}

/* Whether the event is an exec that has not ended yet, so that its label is still unknown. */
static bool awaits_label(const struct lifecycle_events *lifecycle, const struct noted_event *noted)
{
    const struct process *process = find_process(lifecycle, noted->identity);
    return noted->event.kind == EVENT_EXEC && process && process->label.awaits_arguments &&
           process->identity == noted->identity && !process->exit_ns;
}

void lifecycle_events_write(struct lifecycle_events *lifecycle, struct batch *out)
{
    size_t count = lifecycle->noted->len;
    for (size_t i = 0; i < count; i++) {
        struct noted_event noted = g_array_index(lifecycle->noted, struct noted_event, i);
        if (awaits_label(lifecycle, &noted)) {
            note(lifecycle, noted.identity, EVENT_EXEC, noted.event.time_ns, NULL);
        } else if (!is_false_exit(lifecycle, &noted)) {
            noted.event.process = interner_process(lifecycle->interner, noted.identity);
            g_array_append_val(out->events, noted.event);
        }
    }
    if (count)
        g_array_remove_range(lifecycle->noted, 0, count);
}
