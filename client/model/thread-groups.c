#include "client/model/thread-groups.h"

#include <pwd.h>
#include <string.h>

#include "client/model/container-names.h"
#include "common/stream/intern-table.h"

char *cgroup_unit(const char *cgroup)
{
    g_auto(GStrv) parts = g_strsplit(cgroup, "/", -1);
    for (guint i = g_strv_length(parts); i-- > 0;)
        if (g_str_has_suffix(parts[i], ".service") || g_str_has_suffix(parts[i], ".scope"))
            return g_strdup(parts[i]);
    return g_strdup("");
}

/* Processes that share a key share a group, which is named once. */
struct group {
    int64_t start_ns;
    uint64_t key;
    uint32_t latest; /* its process entry with the latest `since_ns` */
    uint32_t name;
};

static struct group key_of(const struct process_entry *process, enum grouping by)
{
    switch (by) {
    case GROUP_BY_PROCESS:
        return (struct group){.key = process->name};
    case GROUP_BY_LABEL:
        return (struct group){.key = process_entry_label(process)};
    case GROUP_BY_PID:
        return (struct group){.start_ns = process->start_ns, .key = process->pid};
    case GROUP_BY_UNIT:
        return (struct group){.key = process->cgroup};
    case GROUP_BY_USER:
        return (struct group){.key = process->uid};
    default:
        return (struct group){0};
    }
}

/* A cgroup that systemd did not make is shown by its path. */
static char *name_unit(const char *cgroup)
{
    g_autofree char *unit = cgroup_unit(cgroup);
    if (*unit)
        return g_steal_pointer(&unit);
    return g_strdup(strcmp(cgroup, "/") == 0 ? "[no unit]" : cgroup);
}

/* Another machine may give the same number to another user. */
static char *name_user(const struct profile *profile, uint32_t uid)
{
    if (uid == UID_UNKNOWN)
        return g_strdup("");
    bool is_local = !profile->from_file || g_strcmp0(profile->host, g_get_host_name()) == 0;
    const struct passwd *user = is_local || uid == 0 ? getpwuid(uid) : NULL;
    return user ? g_strdup(user->pw_name) : g_strdup_printf("%u", uid);
}

static char *name_group(const struct profile *profile, const struct process_entry *process,
                        enum grouping by)
{
    const struct dictionary *dictionary = profile->dictionary;
    const char *label = dictionary_string(dictionary, process_entry_label(process));
    switch (by) {
    case GROUP_BY_PROCESS:
        return g_strdup(dictionary_string(dictionary, process->name));
    case GROUP_BY_LABEL:
        return g_strdup(label);
    case GROUP_BY_PID:
        return g_strdup_printf("%s %u", *label ? label : "[unknown]", process->pid);
    case GROUP_BY_UNIT:
        return name_unit(dictionary_string(dictionary, process->cgroup));
    case GROUP_BY_USER:
        return name_user(profile, process->uid);
    default:
        return g_strdup("all");
    }
}

/* The kernel uses a PID again. A later process with the same label and PID gets a number. */
static uint32_t add_unique_name(struct dictionary *dictionary, GHashTable *uses, const char *name)
{
    uint32_t id = dictionary_add_string(dictionary, name);
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(uses, GUINT_TO_POINTER(id))) + 1;
    g_hash_table_insert(uses, GUINT_TO_POINTER(id), GUINT_TO_POINTER(count));
    if (count == 1)
        return id;
    g_autofree char *numbered = g_strdup_printf("%s #%u", name, count);
    return dictionary_add_string(dictionary, numbered);
}

static uint32_t *group_by_container(struct dictionary *dictionary)
{
    uint32_t *names = container_names_new(dictionary);
    uint32_t host = dictionary_add_string(dictionary, "[host]");
    for (uint32_t id = dictionary_count(dictionary, ENTRY_PROCESS); id > 0; id--)
        names[id] = names[id] ?: host;
    return names;
}

static uint32_t add_to_group(struct intern_table *groups, const struct dictionary *dictionary,
                             uint32_t process, enum grouping by)
{
    const size_t key_bytes = offsetof(struct group, latest);
    const struct process_entry *entry = dictionary_process(dictionary, process);
    struct group key = key_of(entry, by);
    key.latest = process;
    uint32_t hash = intern_table_hash(groups, &key, key_bytes);
    uint32_t id = intern_table_find(groups, &key, key_bytes, hash, intern_table_starts_with)
                      ?: intern_table_insert(groups, &key, hash);
    struct group *group = intern_table_entry(groups, id);
    if (entry->since_ns >= dictionary_process(dictionary, group->latest)->since_ns)
        group->latest = process;
    return id;
}

uint32_t *process_groups_new(const struct profile *profile, enum grouping by)
{
    struct dictionary *dictionary = profile->dictionary;
    if (by == GROUP_BY_CONTAINER)
        return group_by_container(dictionary);
    uint32_t count = dictionary_count(dictionary, ENTRY_PROCESS);
    uint32_t *names = g_new0(uint32_t, (size_t)count + 1);
    struct intern_table groups;
    intern_table_init(&groups, sizeof(struct group));
    for (uint32_t id = 1; id <= count; id++)
        names[id] = add_to_group(&groups, dictionary, id, by);

    g_autoptr(GHashTable) uses = g_hash_table_new(NULL, NULL);
    for (uint32_t id = 1; id <= groups.count; id++) {
        struct group *group = intern_table_entry(&groups, id);
        g_autofree char *name =
            name_group(profile, dictionary_process(dictionary, group->latest), by);
        group->name = by == GROUP_BY_PID ? add_unique_name(dictionary, uses, name)
                                         : dictionary_add_string(dictionary, name);
    }
    for (uint32_t id = 1; id <= count; id++)
        names[id] = ((const struct group *)intern_table_entry(&groups, names[id]))->name;
    intern_table_clear(&groups);
    return names;
}

/* A thread is renamed soon after it starts, so its last entry names it throughout. */
static void group_by_tid(struct dictionary *dictionary, const uint32_t *of_process, uint32_t *names)
{
    struct intern_table groups;
    intern_table_init(&groups, sizeof(struct group));
    g_autoptr(GHashTable) uses = g_hash_table_new(NULL, NULL);
    const size_t key_bytes = offsetof(struct group, latest);
    for (uint32_t id = dictionary_count(dictionary, ENTRY_THREAD); id > 0; id--) {
        const struct thread_entry *thread = dictionary_thread(dictionary, id);
        struct group key = {.key = (uint64_t)of_process[thread->process] << 32 | thread->tid};
        uint32_t hash = intern_table_hash(&groups, &key, key_bytes);
        uint32_t group =
            intern_table_find(&groups, &key, key_bytes, hash, intern_table_starts_with);
        if (!group) {
            const char *own = dictionary_string(dictionary, thread->name);
            g_autofree char *name = g_strdup_printf("%s %u", *own ? own : "[unknown]", thread->tid);
            key.name = add_unique_name(dictionary, uses, name);
            group = intern_table_insert(&groups, &key, hash);
        }
        names[id] = ((const struct group *)intern_table_entry(&groups, group))->name;
    }
    intern_table_clear(&groups);
}

uint32_t *thread_groups_new(const struct profile *profile, enum grouping by)
{
    struct dictionary *dictionary = profile->dictionary;
    uint32_t count = dictionary_count(dictionary, ENTRY_THREAD);
    uint32_t *names = g_new0(uint32_t, (size_t)count + 1);
    g_autofree uint32_t *of_process =
        process_groups_new(profile, by == GROUP_BY_TID      ? GROUP_BY_PID
                                    : by == GROUP_BY_THREAD ? GROUP_BY_NONE
                                                            : by);
    if (by == GROUP_BY_TID) {
        group_by_tid(dictionary, of_process, names);
        return names;
    }
    for (uint32_t id = 1; id <= count; id++) {
        const struct thread_entry *thread = dictionary_thread(dictionary, id);
        names[id] = by == GROUP_BY_THREAD ? thread->name : of_process[thread->process];
    }
    return names;
}
