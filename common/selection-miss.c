#include "common/selection-miss.h"

#include <string.h>

enum field {
    FIELD_PROCESS,
    FIELD_UNIT,
    FIELD_CONTAINER,
    FIELD_CGROUP,
    FIELD_THREAD,
    FIELD_COUNT
};

static const char *const keys[FIELD_COUNT] = {"process", "unit", "container", "cgroup", "thread"};

static GPtrArray *patterns_of(const struct selection *selection, enum field field)
{
    GPtrArray *all[FIELD_COUNT] = {selection->processes, selection->units, selection->containers,
                                   selection->cgroups, selection->threads};
    return all[field];
}

static bool matches_any(enum field field, const char *pattern, const struct dictionary *dictionary,
                        const GArray *processes)
{
    scoped(selection) alone = selection_new();
    g_ptr_array_add(patterns_of(alone, field), g_strdup(pattern));
    if (field == FIELD_THREAD) {
        for (uint32_t id = dictionary_count(dictionary, ENTRY_THREAD); id > 0; id--)
            if (selection_has_thread(alone, dictionary, id))
                return true;
        return false;
    }
    for (guint i = 0; i < processes->len; i++)
        if (selection_has_process(alone, dictionary, g_array_index(processes, uint32_t, i)))
            return true;
    return false;
}

static void add_name(GHashTable *names, const char *name)
{
    if (*name)
        g_hash_table_add(names, g_strdup(name));
}

static void add_units(GHashTable *names, const char *cgroup)
{
    g_auto(GStrv) units = g_strsplit(cgroup, "/", -1);
    for (char **unit = units; *unit; unit++) {
        add_name(names, *unit);
        if (g_str_has_suffix(*unit, ".service"))
            *strrchr(*unit, '.') = '\0';
        add_name(names, *unit);
    }
}

static void add_names(GHashTable *names, enum field field, const struct dictionary *dictionary,
                      const struct process_entry *entry)
{
    const char *label = dictionary_string(dictionary, entry->label);
    const char *cgroup = dictionary_string(dictionary, entry->cgroup);
    if (field == FIELD_PROCESS) {
        add_name(names, dictionary_string(dictionary, entry->name));
        add_name(names, label);
        const char *space = strrchr(label, ' ');
        if (space && label_matches(space + 1, label))
            add_name(names, space + 1);
    } else if (field == FIELD_UNIT) {
        add_units(names, cgroup);
    } else if (field == FIELD_CGROUP) {
        add_name(names, cgroup);
    } else if (field == FIELD_CONTAINER && entry->container) {
        add_name(names, dictionary_string(dictionary, dictionary_host_name(dictionary, entry)
                                                          ?: entry->container));
    }
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static GPtrArray *list_names(enum field field, const struct dictionary *dictionary,
                             const GArray *processes)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < processes->len; i++)
        add_names(names, field, dictionary,
                  dictionary_process(dictionary, g_array_index(processes, uint32_t, i)));
    for (uint32_t id = dictionary_count(dictionary, ENTRY_THREAD); id && field == FIELD_THREAD;
         id--)
        add_name(names, dictionary_string(dictionary, dictionary_thread(dictionary, id)->name));

    GPtrArray *list = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter each;
    g_hash_table_iter_init(&each, names);
    for (void *name; g_hash_table_iter_next(&each, &name, NULL); g_hash_table_iter_steal(&each))
        g_ptr_array_add(list, name);
    g_ptr_array_sort(list, compare_names);
    return list;
}

struct selection_miss *selection_miss_find(const struct selection *selection,
                                           const struct dictionary *dictionary,
                                           const GArray *processes)
{
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        const GPtrArray *patterns = patterns_of(selection, field);
        for (guint i = 0; i < patterns->len; i++) {
            if (matches_any(field, patterns->pdata[i], dictionary, processes))
                continue;
            struct selection_miss miss = {keys[field], g_strdup(patterns->pdata[i]),
                                          list_names(field, dictionary, processes)};
            return g_memdup2(&miss, sizeof miss);
        }
    }
    return NULL;
}

void selection_miss_free(struct selection_miss *miss)
{
    if (!miss)
        return;
    g_free(miss->pattern);
    g_ptr_array_unref(miss->names);
    g_free(miss);
}
