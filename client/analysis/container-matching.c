#include "client/analysis/container-matching.h"

#include <glib.h>

#include "client/model/container-names.h"
#include "client/model/workload-name.h"

enum {
    IN_OLD = 1 << 0,
    IN_NEW = 1 << 1,
    IN_BOTH = IN_OLD | IN_NEW,
};

struct workload {
    char *name;
    unsigned sides;
    bool has_changed; /* one of its containers ran on one side only */
};

struct container {
    const char *name; /* on the new side, if it ran there */
    struct workload *workload;
    unsigned sides;
};

struct container_matching {
    GHashTable *workloads;   /* struct workload, by name */
    GHashTable *containers;  /* struct container, by id */
    GHashTable *by_shown[2]; /* the same, by their names on the old and on the new side */
};

static void workload_free(void *workload)
{
    g_free(((struct workload *)workload)->name);
    g_free(workload);
}

/* Returns NULL if the host name was all generated, or could pass for another container's name. */
static struct workload *ensure_workload(GHashTable *workloads, const char *host_name)
{
    g_autofree char *name = workload_name_of_host(host_name);
    if (!host_name_is_ordinary(name))
        return NULL;
    struct workload *workload = g_hash_table_lookup(workloads, name);
    if (!workload) {
        workload = g_new0(struct workload, 1);
        workload->name = g_steal_pointer(&name);
        g_hash_table_insert(workloads, workload->name, workload);
    }
    return workload;
}

/* Goes by threads, because a container that has only events took no time. */
static void add_side(struct container_matching *matching, struct dictionary *dictionary,
                     bool is_new)
{
    g_autofree uint32_t *names = container_names_new(dictionary);
    GHashTable *by_shown = matching->by_shown[is_new] = g_hash_table_new(g_str_hash, g_str_equal);
    /* The latest thread comes first: a container may start with the machine's host name. */
    for (uint32_t thread = dictionary_count(dictionary, ENTRY_THREAD); thread > 0; thread--) {
        uint32_t entry = dictionary_thread(dictionary, thread)->process;
        const char *shown = dictionary_string(dictionary, names[entry]);
        if (!*shown || g_hash_table_contains(by_shown, shown))
            continue;
        const struct process_entry *process = dictionary_process(dictionary, entry);
        const char *id = dictionary_string(dictionary, process->container);
        struct container *container = g_hash_table_lookup(matching->containers, id);
        if (!container) {
            container = g_new0(struct container, 1);
            g_hash_table_insert(matching->containers, (char *)id, container);
        }
        const char *host_name =
            dictionary_string(dictionary, dictionary_host_name(dictionary, process));
        container->name = shown;
        container->workload = ensure_workload(matching->workloads, host_name);
        container->sides |= is_new ? IN_NEW : IN_OLD;
        g_hash_table_insert(by_shown, (char *)shown, container);
    }
}

static void add_to_workload(void *, void *value, void *)
{
    const struct container *container = value;
    if (!container->workload)
        return;
    container->workload->sides |= container->sides;
    container->workload->has_changed |= container->sides != IN_BOTH;
}

struct container_matching *container_matching_new(struct dictionary *old, struct dictionary *new)
{
    struct container_matching *matching = g_new0(struct container_matching, 1);
    matching->workloads = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, workload_free);
    matching->containers = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    add_side(matching, old, false);
    add_side(matching, new, true);
    g_hash_table_foreach(matching->containers, add_to_workload, NULL);
    return matching;
}

void container_matching_free(struct container_matching *matching)
{
    if (!matching)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(matching->by_shown); i++)
        g_hash_table_unref(matching->by_shown[i]);
    g_hash_table_unref(matching->containers);
    g_hash_table_unref(matching->workloads);
    g_free(matching);
}

const char *container_matching_name(const struct container_matching *matching, bool is_new,
                                    const char *shown)
{
    const struct container *container = g_hash_table_lookup(matching->by_shown[is_new], shown);
    if (!container)
        return shown;
    const struct workload *workload = container->workload;
    return workload && workload->has_changed && workload->sides == IN_BOTH ? workload->name
                                                                           : container->name;
}
