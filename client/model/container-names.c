#include "client/model/container-names.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#include "common/container-id.h"

/* From the shortest to the most exact. */
enum form {
    FORM_HOST_NAME,
    FORM_SHORT_ID,
    FORM_TAGGED_ID,
    FORM_WHOLE_ID,
};

struct container {
    const char *id;
    const char *host_name; /* the latest, or "" */
    int64_t named_ns;
    bool was_renamed;
    bool has_run; /* the profile has a thread of it, and not only events */
    enum form form;
    uint32_t name;
};

static void note_process(struct container *container, const struct dictionary *dictionary,
                         const struct process_entry *process)
{
    const char *host_name = dictionary_string(dictionary, process->host_name);
    if (!*host_name)
        return;
    container->was_renamed |= *container->host_name && strcmp(container->host_name, host_name) != 0;
    if (!*container->host_name || process->since_ns >= container->named_ns) {
        container->host_name = host_name;
        container->named_ns = process->since_ns;
    }
}

/* Returns a map from the string of each id to its struct container. */
static GHashTable *find_containers(const struct dictionary *dictionary)
{
    GHashTable *containers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (uint32_t id = 1; id <= dictionary_count(dictionary, ENTRY_PROCESS); id++) {
        const struct process_entry *process = dictionary_process(dictionary, id);
        void *key = GUINT_TO_POINTER(process->container);
        if (!key)
            continue;
        if (!g_hash_table_contains(containers, key)) {
            struct container first = {.id = dictionary_string(dictionary, process->container),
                                      .host_name = ""};
            g_hash_table_insert(containers, key, g_memdup2(&first, sizeof first));
        }
        note_process(g_hash_table_lookup(containers, key), dictionary, process);
    }
    for (uint32_t id = 1; id <= dictionary_count(dictionary, ENTRY_THREAD); id++) {
        uint32_t process = dictionary_thread(dictionary, id)->process;
        void *key = GUINT_TO_POINTER(dictionary_process(dictionary, process)->container);
        if (key)
            ((struct container *)g_hash_table_lookup(containers, key))->has_run = true;
    }
    return containers;
}

bool host_name_is_ordinary(const char *host_name)
{
    return *host_name &&
           !host_name[strspn(host_name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-_")];
}

static uint32_t add_name(struct dictionary *dictionary, const struct container *container)
{
    if (container->form == FORM_HOST_NAME)
        return dictionary_add_string(dictionary, container->host_name);
    g_autofree char *id = container->form == FORM_SHORT_ID ? container_id_shorten(container->id)
                          : container->form == FORM_TAGGED_ID
                              ? container_id_shorten_with_tag(container->id)
                              : g_strdup(container->id);
    /* Docker's default host name is the short id. */
    bool is_id_alone = !*container->host_name || strcmp(container->host_name, id) == 0;
    g_autofree char *name =
        is_id_alone ? g_strdup(id) : g_strdup_printf("%s (%s)", container->host_name, id);
    return dictionary_add_string(dictionary, name);
}

/* Who wants one name, as counts. An id has the first claim to it, and then a container that has
 * run: a pod's idle "pause" container does not lengthen the name of the one that works. */
struct claims {
    unsigned by_rank[3];
};

static unsigned rank_of(const struct container *container)
{
    return container->form != FORM_HOST_NAME ? 2 : container->has_run;
}

static bool must_yield(const struct container *container, const struct claims *claims)
{
    unsigned rivals = 0;
    for (unsigned rank = rank_of(container); rank < G_N_ELEMENTS(claims->by_rank); rank++)
        rivals += claims->by_rank[rank];
    return rivals > 1;
}

/* Names each container. Returns false if some must be named again, in a longer form. */
static bool try_names(struct dictionary *dictionary, GList *containers)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (GList *each = containers; each; each = each->next) {
        struct container *container = each->data;
        container->name = add_name(dictionary, container);
        void *key = GUINT_TO_POINTER(container->name);
        if (!g_hash_table_contains(by_name, key))
            g_hash_table_insert(by_name, key, g_new0(struct claims, 1));
        ((struct claims *)g_hash_table_lookup(by_name, key))->by_rank[rank_of(container)]++;
    }
    bool is_settled = true;
    for (GList *each = containers; each; each = each->next) {
        struct container *container = each->data;
        const struct claims *claims =
            g_hash_table_lookup(by_name, GUINT_TO_POINTER(container->name));
        bool is_reserved = !container->name ||
                           !strcmp(dictionary_string(dictionary, container->name), CONTAINER_NONE);
        if (container->form == FORM_WHOLE_ID || !(is_reserved || must_yield(container, claims)))
            continue;
        container->form++;
        is_settled = false;
    }
    return is_settled;
}

uint32_t *container_names_new(struct dictionary *dictionary)
{
    g_autoptr(GHashTable) by_id = find_containers(dictionary);
    g_autoptr(GList) containers = g_hash_table_get_values(by_id);
    for (GList *each = containers; each; each = each->next) {
        struct container *container = each->data;
        g_autofree char *short_id = container_id_shorten(container->id);
        if (container->was_renamed || !host_name_is_ordinary(container->host_name) ||
            strcmp(container->host_name, short_id) == 0)
            container->form = FORM_SHORT_ID;
    }
    while (!try_names(dictionary, containers))
        continue;

    uint32_t count = dictionary_count(dictionary, ENTRY_PROCESS);
    uint32_t *names = g_new0(uint32_t, (size_t)count + 1);
    for (uint32_t process = 1; process <= count; process++) {
        void *key = GUINT_TO_POINTER(dictionary_process(dictionary, process)->container);
        if (key)
            names[process] = ((struct container *)g_hash_table_lookup(by_id, key))->name;
    }
    return names;
}
