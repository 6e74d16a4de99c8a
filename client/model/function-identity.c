#include "client/model/function-identity.h"

#include "client/model/identity-group.h"
#include "common/stream/intern-table.h"

struct function_identities {
    struct identity_node *nodes; /* one for each occurrence */
    GPtrArray *functions;
    GStringChunk *long_names;
};

/* A linked list of the occurrences that share a name and a module. A link is an index plus one, or
 * 0 at the end. */
struct name_list {
    const struct function *function;
    guint first;
};

struct identity_node *identity_node_root(struct identity_node *node)
{
    struct identity_node *root = node;
    while (root->parent)
        root = root->parent;
    while (node != root) {
        struct identity_node *next = node->parent;
        node->parent = root;
        node = next;
    }
    return root;
}

void identity_node_join(struct identity_node *kept, struct identity_node *other)
{
    struct function *function = &kept->function;
    const struct function *more = &other->function;
    other->parent = kept;
    /* Prefers the signature from a symbol, because an inlined copy's signature may lack
     * namespaces. */
    if (more->signature && (!function->signature || (!function->address && more->address)))
        function->signature = more->signature;
    if (!function->file || (!function->line && more->line)) {
        function->file = more->file;
        function->line = more->line;
    }
    function->address = function->address ?: more->address;
    function->is_public |= more->is_public;
}

void identity_group_keep_roots(GPtrArray *group)
{
    guint kept = 0;
    for (guint i = 0; i < group->len; i++)
        if (!((struct identity_node *)group->pdata[i])->parent)
            group->pdata[kept++] = group->pdata[i];
    g_ptr_array_set_size(group, (int)kept);
}

static int compare_builds(const void *left_node, const void *right_node)
{
    const struct identity_node *left = *(struct identity_node *const *)left_node;
    const struct identity_node *right = *(struct identity_node *const *)right_node;
    return (left->build > right->build) - (left->build < right->build);
}

/* `group` holds the occurrences that share a name and a module. Merges them until one union-find
 * root is left for each distinct function. */
static void resolve_group(GPtrArray *group, enum occurrence_source source, GStringChunk *long_names)
{
    g_ptr_array_sort(group, compare_builds);
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    g_autoptr(GPtrArray) build = g_ptr_array_new();
    for (guint i = 0; i < group->len; i++) {
        g_ptr_array_add(build, group->pdata[i]);
        if (i + 1 < group->len && compare_builds(&group->pdata[i], &group->pdata[i + 1]) == 0)
            continue;
        if (source == OCCURRENCES_OF_ENTRIES)
            identity_group_join_copies(build);
        bool has_other_build = known->len > 0;
        identity_group_pair_builds(known, build, source == OCCURRENCES_OF_PROFILES);
        if (has_other_build)
            identity_group_join_header_copies(known);
        g_ptr_array_set_size(build, 0);
    }
    identity_group_keep_roots(group);
    if (group->len > 1)
        identity_group_label(group, long_names);
}

static void resolve_script_group(GPtrArray *group, enum occurrence_source source,
                                 GStringChunk *long_names)
{
    if (source == OCCURRENCES_OF_ENTRIES)
        identity_scripts_join_copies(group);
    else
        identity_scripts_pair_profiles(group);
    if (group->len > 1)
        identity_scripts_label(group, long_names);
}

static bool name_list_equals(const void *entry, const void *key, size_t key_bytes G_GNUC_UNUSED)
{
    return function_compare(((const struct name_list *)entry)->function, key) == 0;
}

static struct name_list *find_name_list(struct intern_table *name_lists,
                                        const struct function *function)
{
    uint32_t hash = intern_table_hash(name_lists, function->name, strlen(function->name)) * 31 +
                    intern_table_hash(name_lists, function->module, strlen(function->module));
    uint32_t id =
        intern_table_find(name_lists, function, 0, hash, name_list_equals)
            ?: intern_table_insert(name_lists, &(struct name_list){.function = function}, hash);
    return intern_table_entry(name_lists, id);
}

struct function_identities *function_identities_new(const GArray *occurrences,
                                                    enum occurrence_source source)
{
    struct function_identities *identities = g_new(struct function_identities, 1);
    identities->nodes = g_new(struct identity_node, (size_t)occurrences->len + 1);
    identities->functions = g_ptr_array_new();
    identities->long_names = g_string_chunk_new(1024);

    g_autofree guint *links = g_new(guint, (size_t)occurrences->len + 1);
    struct intern_table name_lists;
    intern_table_init(&name_lists, sizeof(struct name_list));
    for (guint link = occurrences->len; link > 0; link--) {
        const struct function_occurrence *occurrence =
            &g_array_index(occurrences, struct function_occurrence, link - 1);
        struct identity_node *node = &identities->nodes[link - 1];
        *node =
            (struct identity_node){.function = occurrence->function, .build = occurrence->build};
        node->function.long_name = NULL;
        struct name_list *name_list = find_name_list(&name_lists, &node->function);
        links[link] = name_list->first;
        name_list->first = link;
    }

    g_autoptr(GPtrArray) group = g_ptr_array_new();
    for (uint32_t id = 1; id <= name_lists.count; id++) {
        const struct name_list *name_list = intern_table_entry(&name_lists, id);
        for (guint link = name_list->first; link; link = links[link])
            g_ptr_array_add(group, &identities->nodes[link - 1]);
        if (group->len > 1 && name_list->function->is_script)
            resolve_script_group(group, source, identities->long_names);
        else if (group->len > 1)
            resolve_group(group, source, identities->long_names);
        for (guint i = 0; i < group->len; i++)
            g_ptr_array_add(identities->functions,
                            &((struct identity_node *)group->pdata[i])->function);
        g_ptr_array_set_size(group, 0);
    }
    intern_table_clear(&name_lists);
    return identities;
}

void function_identities_free(struct function_identities *identities)
{
    if (!identities)
        return;
    g_free(identities->nodes);
    g_ptr_array_unref(identities->functions);
    g_string_chunk_free(identities->long_names);
    g_free(identities);
}

const struct function *function_identities_function(const struct function_identities *identities,
                                                    guint index)
{
    return &identity_node_root(&identities->nodes[index])->function;
}

const GPtrArray *function_identities_functions(const struct function_identities *identities)
{
    return identities->functions;
}
