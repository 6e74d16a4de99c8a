#include "common/selection.h"

#include <fnmatch.h>
#include <string.h>

struct selection *selection_new(void)
{
    struct selection *selection = g_new(struct selection, 1);
    selection->pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    selection->tids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    selection->processes = g_ptr_array_new_with_free_func(g_free);
    selection->threads = g_ptr_array_new_with_free_func(g_free);
    selection->units = g_ptr_array_new_with_free_func(g_free);
    return selection;
}

static void add_patterns(GPtrArray *patterns, const ProtobufCBinaryData *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *text = values[i].len ? (const char *)values[i].data : "";
        g_ptr_array_add(patterns, g_strndup(text, values[i].len));
    }
}

struct selection *selection_from_message(const Profd__Selection *message)
{
    struct selection *selection = selection_new();
    if (!message)
        return selection;
    g_array_append_vals(selection->pids, message->pids, message->n_pids);
    g_array_append_vals(selection->tids, message->tids, message->n_tids);
    add_patterns(selection->processes, message->processes, message->n_processes);
    add_patterns(selection->threads, message->threads, message->n_threads);
    add_patterns(selection->units, message->units, message->n_units);
    return selection;
}

void selection_free(struct selection *selection)
{
    if (!selection)
        return;
    g_array_unref(selection->pids);
    g_array_unref(selection->tids);
    g_ptr_array_unref(selection->processes);
    g_ptr_array_unref(selection->threads);
    g_ptr_array_unref(selection->units);
    g_free(selection);
}

/* Fills the array at *next with pointers to the patterns, and returns that array. Moves *next past
 * it. */
static ProtobufCBinaryData *lend_patterns(const GPtrArray *patterns, ProtobufCBinaryData **next)
{
    ProtobufCBinaryData *values = *next;
    for (guint i = 0; i < patterns->len; i++)
        values[i] = (ProtobufCBinaryData){strlen(patterns->pdata[i]), patterns->pdata[i]};
    *next += patterns->len;
    return values;
}

Profd__Selection *selection_to_message(const struct selection *selection)
{
    size_t count =
        (size_t)selection->processes->len + selection->threads->len + selection->units->len;
    Profd__Selection *message = g_malloc(sizeof *message + count * sizeof(ProtobufCBinaryData));
    ProtobufCBinaryData *next = (ProtobufCBinaryData *)(message + 1);
    profd__selection__init(message);
    message->n_pids = selection->pids->len;
    message->pids = (uint32_t *)selection->pids->data;
    message->n_tids = selection->tids->len;
    message->tids = (uint32_t *)selection->tids->data;
    message->n_processes = selection->processes->len;
    message->processes = lend_patterns(selection->processes, &next);
    message->n_threads = selection->threads->len;
    message->threads = lend_patterns(selection->threads, &next);
    message->n_units = selection->units->len;
    message->units = lend_patterns(selection->units, &next);
    return message;
}

bool selection_is_empty(const struct selection *selection)
{
    return !selection->pids->len && !selection->tids->len && !selection->processes->len &&
           !selection->threads->len && !selection->units->len;
}

static bool ids_allow(const GArray *ids, uint32_t id)
{
    for (guint i = 0; i < ids->len; i++)
        if (g_array_index(ids, uint32_t, i) == id)
            return true;
    return !ids->len;
}

/* A name always matches itself, even if it has brackets ("[lost]") or systemd's "\x2d". */
static bool name_matches(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

static bool cgroup_matches(const char *pattern, const char *path)
{
    if (pattern[0] == '/')
        return name_matches(pattern, path);

    g_auto(GStrv) units = g_strsplit(path, "/", -1);
    for (char **unit = units; *unit; unit++) {
        if (**unit && name_matches(pattern, *unit))
            return true;
        if (!g_str_has_suffix(*unit, ".service"))
            continue;
        *strrchr(*unit, '.') = '\0';
        if (name_matches(pattern, *unit))
            return true;
    }
    return false;
}

static bool patterns_allow(const GPtrArray *patterns, const char *text,
                           bool (*matches)(const char *pattern, const char *text))
{
    for (guint i = 0; i < patterns->len; i++)
        if (matches(patterns->pdata[i], text))
            return true;
    return !patterns->len;
}

bool selection_has_process(const struct selection *selection, const struct dictionary *dictionary,
                           uint32_t process)
{
    const struct process_entry *entry = dictionary_process(dictionary, process);
    const char *name = dictionary_string(dictionary, entry->name);
    const char *cgroup = dictionary_string(dictionary, entry->cgroup);
    return ids_allow(selection->pids, entry->pid) &&
           patterns_allow(selection->processes, name, name_matches) &&
           patterns_allow(selection->units, cgroup, cgroup_matches);
}

bool selection_has_thread(const struct selection *selection, const struct dictionary *dictionary,
                          uint32_t thread)
{
    const struct thread_entry *entry = dictionary_thread(dictionary, thread);
    const char *name = dictionary_string(dictionary, entry->name);
    return ids_allow(selection->tids, entry->tid) &&
           patterns_allow(selection->threads, name, name_matches) &&
           selection_has_process(selection, dictionary, entry->process);
}
