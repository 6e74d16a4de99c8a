#include "common/selection.h"

#include <fnmatch.h>
#include <string.h>

#include "common/container-id.h"

struct selection *selection_new(void)
{
    struct selection *selection = g_new(struct selection, 1);
    selection->pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    selection->tids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    selection->uids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    selection->processes = g_ptr_array_new_with_free_func(g_free);
    selection->threads = g_ptr_array_new_with_free_func(g_free);
    selection->units = g_ptr_array_new_with_free_func(g_free);
    selection->containers = g_ptr_array_new_with_free_func(g_free);
    selection->cgroups = g_ptr_array_new_with_free_func(g_free);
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
    g_array_append_vals(selection->uids, message->uids, message->n_uids);
    add_patterns(selection->processes, message->processes, message->n_processes);
    add_patterns(selection->threads, message->threads, message->n_threads);
    add_patterns(selection->units, message->units, message->n_units);
    add_patterns(selection->containers, message->containers, message->n_containers);
    add_patterns(selection->cgroups, message->cgroups, message->n_cgroups);
    return selection;
}

void selection_free(struct selection *selection)
{
    if (!selection)
        return;
    g_array_unref(selection->pids);
    g_array_unref(selection->tids);
    g_array_unref(selection->uids);
    g_ptr_array_unref(selection->processes);
    g_ptr_array_unref(selection->threads);
    g_ptr_array_unref(selection->units);
    g_ptr_array_unref(selection->containers);
    g_ptr_array_unref(selection->cgroups);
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

static size_t count_patterns(const struct selection *selection)
{
    return (size_t)selection->processes->len + selection->threads->len + selection->units->len +
           selection->containers->len + selection->cgroups->len;
}

Profd__Selection *selection_to_message(const struct selection *selection)
{
    size_t count = count_patterns(selection);
    Profd__Selection *message = g_malloc(sizeof *message + count * sizeof(ProtobufCBinaryData));
    ProtobufCBinaryData *next = (ProtobufCBinaryData *)(message + 1);
    profd__selection__init(message);
    message->n_pids = selection->pids->len;
    message->pids = (uint32_t *)selection->pids->data;
    message->n_tids = selection->tids->len;
    message->tids = (uint32_t *)selection->tids->data;
    message->n_uids = selection->uids->len;
    message->uids = (uint32_t *)selection->uids->data;
    message->n_processes = selection->processes->len;
    message->processes = lend_patterns(selection->processes, &next);
    message->n_threads = selection->threads->len;
    message->threads = lend_patterns(selection->threads, &next);
    message->n_units = selection->units->len;
    message->units = lend_patterns(selection->units, &next);
    message->n_cgroups = selection->cgroups->len;
    message->cgroups = lend_patterns(selection->cgroups, &next);
    message->n_containers = selection->containers->len;
    message->containers = lend_patterns(selection->containers, &next);
    return message;
}

bool selection_is_empty(const struct selection *selection)
{
    return !selection->pids->len && !selection->tids->len && !selection->uids->len &&
           !count_patterns(selection);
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

static bool unit_matches(const char *pattern, const char *path)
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

/* Users copy a cgroup's path from where it is mounted. */
static const char *skip_mount(const char *pattern)
{
    static const char *const mounts[] = {"/sys/fs/cgroup/unified", "/sys/fs/cgroup"};
    for (size_t i = 0; i < G_N_ELEMENTS(mounts); i++)
        if (g_str_has_prefix(pattern, mounts[i]) && strchr("/", pattern[strlen(mounts[i])]))
            return pattern + strlen(mounts[i]);
    return pattern;
}

/* A cgroup holds the processes of the cgroups below it. A pattern without a slash is also compared
 * with each cgroup's own name. */
static bool cgroup_matches(const char *pattern, const char *path)
{
    bool is_name = !strchr(pattern, '/');
    pattern = skip_mount(pattern);
    pattern += strspn(pattern, "/");
    g_autofree char *plain = g_strndup(pattern, strlen(pattern) - g_str_has_suffix(pattern, "/"));
    g_autofree char *ancestor = g_strdup(path + strspn(path, "/"));
    while (!name_matches(plain, ancestor)) {
        char *slash = strrchr(ancestor, '/');
        if (!*ancestor)
            return false;
        if (is_name && slash && name_matches(plain, slash + 1))
            return true;
        *(slash ?: ancestor) = '\0';
    }
    return true;
}

/* Takes "ld app", and names with a target or a version, such as "aarch64-linux-gnu-ld.bfd". */
static bool is_linkers_label(const char *label)
{
    static const char *const linkers[] = {"ld", "gold", "lld", "mold", "collect", "link", NULL};
    g_autofree char *program = g_strndup(label, strcspn(label, " "));
    g_auto(GStrv) parts = g_strsplit_set(program, "-." G_CSET_DIGITS, -1);
    for (char **part = parts; *part; part++)
        if (g_strv_contains(linkers, *part))
            return true;
    return false;
}

/* Wildcards do not apply to labels. Otherwise "*sh" would also choose "node refresh". */
bool label_matches(const char *pattern, const char *label)
{
    if (!*pattern || !g_str_has_suffix(label, pattern))
        return false;
    size_t start = strlen(label) - strlen(pattern);
    /* After a colon comes a server's role, which is no file name. A linker's file is another
     * program, and whoever asks for that one does not mean its linker. */
    return !start || (start > 1 && label[start - 1] == ' ' && label[start - 2] != ':' &&
                      !is_linkers_label(label));
}

/* Some servers also take their title as their name, which is then cut to "gunicorn: worke". Such a
 * process still answers to the server's name. */
static bool process_matches(const char *pattern, const char *name, const char *label)
{
    size_t length = strlen(pattern);
    return name_matches(pattern, name) || label_matches(pattern, label) ||
           (g_str_has_prefix(name, pattern) && name[length] == ':' &&
            strncmp(name, label, length + 1) == 0);
}

/* In "HOST (ID)" the id alone decides, since a container may have had other host names. */
static bool container_matches(const char *pattern, const char *id, const char *host_name)
{
    if (!*id)
        return strcmp(pattern, CONTAINER_NONE) == 0;
    bool has_id = g_str_has_suffix(pattern, ")");
    for (const char *open = pattern; has_id && (open = strstr(open, " (")); open++) {
        g_autofree char *typed = g_strndup(open + 2, strlen(open) - strlen(" ()"));
        if (container_id_is_typed_as(id, typed))
            return true;
    }
    if (strcmp(pattern, CONTAINER_NONE) == 0)
        return false;
    g_autofree char *short_id = container_id_shorten(id);
    return container_id_is_typed_as(id, pattern) || name_matches(pattern, short_id) ||
           name_matches(pattern, id) || (!has_id && name_matches(pattern, host_name));
}

static bool patterns_allow(const GPtrArray *patterns, const char *text,
                           bool (*matches)(const char *pattern, const char *text))
{
    for (guint i = 0; i < patterns->len; i++)
        if (matches(patterns->pdata[i], text))
            return true;
    return !patterns->len;
}

static bool patterns_allow_pair(const GPtrArray *patterns, const char *first, const char *second,
                                bool (*matches)(const char *pattern, const char *, const char *))
{
    for (guint i = 0; i < patterns->len; i++)
        if (matches(patterns->pdata[i], first, second))
            return true;
    return !patterns->len;
}

bool selection_has_process(const struct selection *selection, const struct dictionary *dictionary,
                           uint32_t process)
{
    const struct process_entry *entry = dictionary_process(dictionary, process);
    const char *name = dictionary_string(dictionary, entry->name);
    const char *cgroup = dictionary_string(dictionary, entry->cgroup);
    const char *label = dictionary_string(dictionary, entry->label);
    const char *container = dictionary_string(dictionary, entry->container);
    const char *host_name = dictionary_string(dictionary, dictionary_host_name(dictionary, entry));
    return ids_allow(selection->pids, entry->pid) && ids_allow(selection->uids, entry->uid) &&
           patterns_allow_pair(selection->processes, name, label, process_matches) &&
           patterns_allow(selection->units, cgroup, unit_matches) &&
           patterns_allow(selection->cgroups, cgroup, cgroup_matches) &&
           patterns_allow_pair(selection->containers, container, host_name, container_matches);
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
