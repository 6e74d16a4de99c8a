#include "daemon/pipeline/lifecycle-events.h"

#include <string.h>

/* Of one program. Further files still name its frames, but their loads are not told. */
#define LIBRARIES_MAX 4096
/* The memory of one, without its path. */
#define LIBRARY_BYTES 80

struct library {
    int64_t loaded_ns; /* 0 when it was there before the process, or before we looked */
    int64_t first_run_ns;
};

struct noted_event {
    struct event event;
    struct identity *identity;
};

struct biography {
    struct interner *interner;
    struct process_table *processes;
    GArray *noted;
};

static void noted_event_clear(void *pointer)
{
    identity_unref(((struct noted_event *)pointer)->identity);
}

struct biography *biography_new(struct interner *interner, struct process_table *processes)
{
    struct biography *biography = g_new(struct biography, 1);
    *biography = (struct biography){interner, processes,
                                    g_array_new(FALSE, FALSE, sizeof(struct noted_event))};
    g_array_set_clear_func(biography->noted, noted_event_clear);
    return biography;
}

void biography_free(struct biography *biography)
{
    g_array_unref(biography->noted);
    g_free(biography);
}

static void note(struct biography *biography, struct identity *identity, enum event_kind kind,
                 int64_t time_ns, const char *path)
{
    bool earlier = kind == EVENT_LOAD && !time_ns;
    struct noted_event noted = {
        .event.kind = kind,
        .event.time_ns = earlier ? identity->start_ns : time_ns,
        .event.value = earlier,
        .event.name = dictionary_add_string(interner_dictionary(biography->interner), path),
        .identity = identity_ref(identity),
    };
    g_array_append_val(biography->noted, noted);
}

static const char *file_path(const struct binary *binary)
{
    const struct binary_description *description = binary_describe(binary);
    return description->kind == MODULE_FILE ? description->path : NULL;
}

/* Whether it is new. */
static bool add_library(struct process *process, const char *path, int64_t mapped_ns)
{
    if (!path || g_hash_table_size(process->libraries) >= LIBRARIES_MAX ||
        g_hash_table_contains(process->libraries, path))
        return false;
    process->library_bytes += LIBRARY_BYTES + strlen(path);
    struct library *library = g_new0(struct library, 1);
    library->loaded_ns = mapped_ns >= process->identity->start_ns ? mapped_ns : 0;
    return g_hash_table_insert(process->libraries, g_strdup(path), library);
}

static void tell_libraries(struct biography *biography, struct process *process)
{
    if (!process->libraries)
        process->libraries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    size_t count = 0;
    const struct mapping *mappings = mapping_table_all(process->mappings, &count);
    for (size_t i = 0; i < count; i++)
        add_library(process, file_path(mappings[i].binary), mappings[i].mapped_ns);

    GHashTableIter each;
    const char *path = NULL;
    const struct library *library = NULL;
    g_hash_table_iter_init(&each, process->libraries);
    while (g_hash_table_iter_next(&each, (void **)&path, (void **)&library)) {
        note(biography, process->identity, EVENT_LOAD, library->loaded_ns, path);
        if (library->first_run_ns)
            note(biography, process->identity, EVENT_FIRST_RUN, library->first_run_ns, path);
    }
    process->told_generation = interner_generation(biography->interner);
}

void biography_tell(struct biography *biography, struct process *process)
{
    struct identity *identity = process->identity;
    note(biography, identity, EVENT_START, identity->start_ns, NULL);
    if (process->exec_ns)
        note(biography, identity, EVENT_EXEC, process->exec_ns, NULL);
    tell_libraries(biography, process);
}

void biography_note_change(struct biography *biography, struct process_change change,
                           int64_t time_ns)
{
    struct process *process = change.process;
    if (change.kind == EVENT_UNKNOWN || !process->watched)
        return;
    if (change.kind != EVENT_LOAD) {
        note(biography, process->identity, change.kind, time_ns, NULL);
        process->announced_generation = interner_generation(biography->interner);
        return;
    }
    /* The libraries of a process that is never sampled would be most of history. */
    const char *path = file_path(change.loaded);
    if (process->libraries && add_library(process, path, time_ns))
        note(biography, process->identity, EVENT_LOAD, time_ns, path);
}

static struct process *find_process(const struct biography *biography,
                                    const struct identity *identity)
{
    struct process *process = process_table_find(biography->processes, identity->pid);
    return process && process->identity->start_ns == identity->start_ns ? process : NULL;
}

void biography_note_sample(struct biography *biography, struct identity *identity,
                           struct site *const *sites, size_t count, int64_t time_ns)
{
    struct process *process = find_process(biography, identity);
    if (!process || process->exec_ns > time_ns)
        return;
    uint32_t generation = interner_generation(biography->interner);
    if (process->told_generation != generation) {
        if (process->announced_generation == generation)
            tell_libraries(biography, process);
        else
            biography_tell(biography, process);
    }

    for (size_t i = 0; i < count; i++) {
        if (i && sites[i]->binary == sites[i - 1]->binary)
            continue;
        const char *path = file_path(sites[i]->binary);
        struct library *library = path ? g_hash_table_lookup(process->libraries, path) : NULL;
        /* A sample that waited for a rule comes after later ones. */
        if (library && (!library->first_run_ns || time_ns < library->first_run_ns)) {
            library->first_run_ns = time_ns;
            note(biography, identity, EVENT_FIRST_RUN, time_ns, path);
        }
    }
}

/* The kernel reports an exit when a process execs a setuid program. */
static bool is_false_exit(const struct biography *biography, const struct noted_event *noted)
{
    const struct process *process = find_process(biography, noted->identity);
    return noted->event.kind == EVENT_EXIT && process && process->exit_ns != noted->event.time_ns;
}

void biography_write(struct biography *biography, struct batch *out)
{
    for (size_t i = 0; i < biography->noted->len; i++) {
        struct noted_event *noted = &g_array_index(biography->noted, struct noted_event, i);
        if (is_false_exit(biography, noted))
            continue;
        noted->event.process = interner_process(biography->interner, noted->identity);
        g_array_append_val(out->events, noted->event);
    }
    g_array_set_size(biography->noted, 0);
}
