#include "client/model/thread-groups.h"

#include <pwd.h>
#include <string.h>

#include "client/model/container-names.h"
#include "client/model/process-lives.h"
#include "common/container-id.h"

char *cgroup_unit(const char *cgroup)
{
    g_auto(GStrv) parts = g_strsplit(cgroup, "/", -1);
    for (guint i = g_strv_length(parts); i-- > 0;)
        if (g_str_has_suffix(parts[i], ".service") || g_str_has_suffix(parts[i], ".scope"))
            return g_strdup(parts[i]);
    return g_strdup("");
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

/* Adds "NAME ID". The kernel uses ids again, so a later task with the same text gets a number. */
static uint32_t name_task(struct dictionary *dictionary, GHashTable *uses, uint32_t own_name,
                          uint32_t task_id)
{
    g_autofree char *name = g_strdup_printf(
        "%s %u", own_name ? dictionary_string(dictionary, own_name) : "[unknown]", task_id);
    uint32_t id = dictionary_add_string(dictionary, name);
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(uses, GUINT_TO_POINTER(id))) + 1;
    g_hash_table_insert(uses, GUINT_TO_POINTER(id), GUINT_TO_POINTER(count));
    if (count == 1)
        return id;
    g_autofree char *numbered = g_strdup_printf("%s #%u", name, count);
    return dictionary_add_string(dictionary, numbered);
}

/* Adds "NAME [pooled]", which stands where a pool has no id to show. */
static uint32_t name_pool(struct dictionary *dictionary, uint32_t own_name)
{
    g_autofree char *name = g_strconcat(
        own_name ? dictionary_string(dictionary, own_name) : "[unknown]", " [pooled]", NULL);
    return dictionary_add_string(dictionary, name);
}

/* A pooled thread may have lost its name too. */
static uint32_t name_pooled_thread(struct dictionary *dictionary, uint32_t id)
{
    const struct thread_entry *thread = dictionary_thread(dictionary, id);
    return name_pool(dictionary,
                     thread->name ?: dictionary_process(dictionary, thread->process)->name);
}

static uint32_t *group_by_container(struct dictionary *dictionary)
{
    uint32_t *names = container_names_new(dictionary);
    uint32_t host = dictionary_add_string(dictionary, CONTAINER_NONE);
    for (uint32_t id = dictionary_count(dictionary, ENTRY_PROCESS); id > 0; id--)
        names[id] = names[id] ?: host;
    return names;
}

/* A process has one group throughout, under its latest label. */
static void group_by_pid(const struct profile *profile, uint32_t *names)
{
    struct dictionary *dictionary = profile->dictionary;
    scoped(process_lives) lives = process_lives_new(profile);
    g_autofree uint32_t *of_life = g_new0(uint32_t, lives->count);
    g_autoptr(GHashTable) uses = g_hash_table_new(NULL, NULL);
    for (uint32_t id = 1; id < lives->count; id++) {
        const struct process_entry *entry =
            dictionary_process(dictionary, lives->lives[id].latest_entry);
        of_life[id] = entry->pool
                          ? name_pool(dictionary, process_entry_label(entry))
                          : name_task(dictionary, uses, process_entry_label(entry), entry->pid);
    }
    for (uint32_t id = dictionary_count(dictionary, ENTRY_PROCESS); id > 0; id--)
        names[id] = of_life[lives->of_entry[id]];
}

/* `known` caches the result by cgroup or by user. */
static uint32_t name_owner(const struct profile *profile, const struct process_entry *process,
                           enum grouping by, GHashTable *known)
{
    void *key = GUINT_TO_POINTER(by == GROUP_BY_UNIT ? process->cgroup : process->uid);
    void *id;
    if (!g_hash_table_lookup_extended(known, key, NULL, &id)) {
        g_autofree char *name =
            by == GROUP_BY_UNIT ? name_unit(dictionary_string(profile->dictionary, process->cgroup))
                                : name_user(profile, process->uid);
        id = GUINT_TO_POINTER(dictionary_add_string(profile->dictionary, name));
        g_hash_table_insert(known, key, id);
    }
    return GPOINTER_TO_UINT(id);
}

uint32_t *process_groups_new(const struct profile *profile, enum grouping by)
{
    struct dictionary *dictionary = profile->dictionary;
    if (by == GROUP_BY_CONTAINER)
        return group_by_container(dictionary);
    uint32_t count = dictionary_count(dictionary, ENTRY_PROCESS);
    uint32_t *names = g_new0(uint32_t, (size_t)count + 1);
    if (by == GROUP_BY_PID) {
        group_by_pid(profile, names);
        return names;
    }
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    for (uint32_t id = 1; id <= count; id++) {
        const struct process_entry *process = dictionary_process(dictionary, id);
        if (by == GROUP_BY_PROCESS)
            names[id] = process->name;
        else if (by == GROUP_BY_LABEL)
            names[id] = process_entry_label(process);
        else if (by == GROUP_BY_UNIT || by == GROUP_BY_USER)
            names[id] = name_owner(profile, process, by, known);
        else
            names[id] = dictionary_add_string(dictionary, "all");
    }
    return names;
}

static uint64_t task_key(const struct dictionary *dictionary, const uint32_t *of_process,
                         uint32_t id)
{
    const struct thread_entry *thread = dictionary_thread(dictionary, id);
    return (uint64_t)of_process[thread->process] << 32 | thread->tid;
}

/* Returns, for each dictionary thread, the latest time at which it is known to have been in use. */
static int64_t *find_last_uses(const struct profile *profile)
{
    const struct dictionary *dictionary = profile->dictionary;
    uint32_t count = dictionary_count(dictionary, ENTRY_THREAD);
    int64_t *last_ns = g_new0(int64_t, (size_t)count + 1);
    for (uint32_t id = 1; id <= count; id++)
        last_ns[id] =
            dictionary_process(dictionary, dictionary_thread(dictionary, id)->process)->since_ns;
    for (guint i = 0; i < profile->batch->samples->len; i++) {
        const struct sample *sample = &g_array_index(profile->batch->samples, struct sample, i);
        last_ns[sample->thread] = MAX(last_ns[sample->thread], sample->time_ns);
    }
    return last_ns;
}

/* A thread is renamed soon after it starts, so its latest entry names it throughout. That need not
 * be its last entry: a wait from before a rename or an exec can arrive after later samples. */
static void group_by_tid(const struct profile *profile, const uint32_t *of_process, uint32_t *names)
{
    struct dictionary *dictionary = profile->dictionary;
    g_autofree int64_t *last_ns = find_last_uses(profile);
    g_autoptr(GHashTable) latest = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_autoptr(GHashTable) uses = g_hash_table_new(NULL, NULL);
    uint32_t count = dictionary_count(dictionary, ENTRY_THREAD);
    for (uint32_t id = count; id > 0; id--) {
        uint64_t key = task_key(dictionary, of_process, id);
        uint32_t other = GPOINTER_TO_UINT(g_hash_table_lookup(latest, &key));
        if (!other || last_ns[id] > last_ns[other])
            g_hash_table_insert(latest, g_memdup2(&key, sizeof key), GUINT_TO_POINTER(id));
    }
    for (uint32_t id = count; id > 0; id--) {
        if (thread_is_pooled(dictionary, id)) {
            names[id] = name_pooled_thread(dictionary, id);
            continue;
        }
        uint64_t key = task_key(dictionary, of_process, id);
        uint32_t named = GPOINTER_TO_UINT(g_hash_table_lookup(latest, &key));
        const struct thread_entry *thread = dictionary_thread(dictionary, named);
        names[id] = names[named] =
            names[named] ?: name_task(dictionary, uses, thread->name, thread->tid);
    }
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
        group_by_tid(profile, of_process, names);
        return names;
    }
    for (uint32_t id = 1; id <= count; id++) {
        const struct thread_entry *thread = dictionary_thread(dictionary, id);
        names[id] = by == GROUP_BY_THREAD ? thread->name : of_process[thread->process];
        if (by == GROUP_BY_THREAD && !names[id] && thread_is_pooled(dictionary, id))
            names[id] = name_pooled_thread(dictionary, id);
    }
    return names;
}
