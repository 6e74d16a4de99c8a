#include "client/model/function-identity.h"

#include "client/model/identity-group.h"
#include "common/stream/intern-table.h"

struct namesakes {
    struct namesake *nodes; /* one for each sighting */
    GPtrArray *functions;
    GStringChunk *long_names;
};

/* The sightings of one name and module. A link is an index plus one, or 0 at the end. */
struct chain {
    const struct function *function;
    guint first;
};

struct namesake *namesake_root(struct namesake *namesake)
{
    struct namesake *root = namesake;
    while (root->parent)
        root = root->parent;
    while (namesake != root) {
        struct namesake *next = namesake->parent;
        namesake->parent = root;
        namesake = next;
    }
    return root;
}

void namesake_join(struct namesake *kept, struct namesake *other)
{
    struct function *function = &kept->function;
    const struct function *more = &other->function;
    other->parent = kept;
    /* An inlined copy's signature may lack namespaces, which a symbol's has. */
    if (more->signature && (!function->signature || (!function->address && more->address)))
        function->signature = more->signature;
    if (!function->file || (!function->line && more->line)) {
        function->file = more->file;
        function->line = more->line;
    }
    function->address = function->address ?: more->address;
    function->is_public |= more->is_public;
}

void group_keep_roots(GPtrArray *group)
{
    guint kept = 0;
    for (guint i = 0; i < group->len; i++)
        if (!((struct namesake *)group->pdata[i])->parent)
            group->pdata[kept++] = group->pdata[i];
    g_ptr_array_set_size(group, (int)kept);
}

static int compare_builds(const void *left_namesake, const void *right_namesake)
{
    const struct namesake *left = *(struct namesake *const *)left_namesake;
    const struct namesake *right = *(struct namesake *const *)right_namesake;
    return (left->build > right->build) - (left->build < right->build);
}

/* Leaves one root for each function in `group`. */
static void resolve_group(GPtrArray *group, enum namesakes_source source, GStringChunk *long_names)
{
    g_ptr_array_sort(group, compare_builds);
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    g_autoptr(GPtrArray) build = g_ptr_array_new();
    for (guint i = 0; i < group->len; i++) {
        g_ptr_array_add(build, group->pdata[i]);
        if (i + 1 < group->len && compare_builds(&group->pdata[i], &group->pdata[i + 1]) == 0)
            continue;
        if (source == NAMESAKES_OF_ENTRIES)
            group_join_copies(build);
        bool has_other_build = known->len > 0;
        group_pair_builds(known, build, source == NAMESAKES_OF_PROFILES);
        if (has_other_build)
            group_join_header_copies(known);
        g_ptr_array_set_size(build, 0);
    }
    group_keep_roots(group);
    if (group->len > 1)
        group_label(group, long_names);
}

static bool chain_equals(const void *entry, const void *key, size_t key_bytes G_GNUC_UNUSED)
{
    return function_compare(((const struct chain *)entry)->function, key) == 0;
}

static struct chain *find_chain(struct intern_table *chains, const struct function *function)
{
    uint32_t hash = intern_table_hash(chains, function->name, strlen(function->name)) * 31 +
                    intern_table_hash(chains, function->module, strlen(function->module));
    uint32_t id = intern_table_find(chains, function, 0, hash, chain_equals)
                      ?: intern_table_insert(chains, &(struct chain){.function = function}, hash);
    return intern_table_entry(chains, id);
}

struct namesakes *namesakes_new(const GArray *sightings, enum namesakes_source source)
{
    struct namesakes *namesakes = g_new(struct namesakes, 1);
    namesakes->nodes = g_new(struct namesake, (size_t)sightings->len + 1);
    namesakes->functions = g_ptr_array_new();
    namesakes->long_names = g_string_chunk_new(1024);

    g_autofree guint *links = g_new(guint, (size_t)sightings->len + 1);
    struct intern_table chains;
    intern_table_init(&chains, sizeof(struct chain));
    for (guint link = sightings->len; link > 0; link--) {
        const struct sighting *sighting = &g_array_index(sightings, struct sighting, link - 1);
        struct namesake *node = &namesakes->nodes[link - 1];
        *node = (struct namesake){.function = sighting->function, .build = sighting->build};
        node->function.long_name = NULL;
        struct chain *chain = find_chain(&chains, &node->function);
        links[link] = chain->first;
        chain->first = link;
    }

    g_autoptr(GPtrArray) group = g_ptr_array_new();
    for (uint32_t id = 1; id <= chains.count; id++) {
        const struct chain *chain = intern_table_entry(&chains, id);
        for (guint link = chain->first; link; link = links[link])
            g_ptr_array_add(group, &namesakes->nodes[link - 1]);
        if (group->len > 1)
            resolve_group(group, source, namesakes->long_names);
        for (guint i = 0; i < group->len; i++)
            g_ptr_array_add(namesakes->functions, &((struct namesake *)group->pdata[i])->function);
        g_ptr_array_set_size(group, 0);
    }
    intern_table_clear(&chains);
    return namesakes;
}

void namesakes_free(struct namesakes *namesakes)
{
    if (!namesakes)
        return;
    g_free(namesakes->nodes);
    g_ptr_array_unref(namesakes->functions);
    g_string_chunk_free(namesakes->long_names);
    g_free(namesakes);
}

const struct function *namesakes_function(const struct namesakes *namesakes, guint index)
{
    return &namesake_root(&namesakes->nodes[index])->function;
}

const GPtrArray *namesakes_functions(const struct namesakes *namesakes)
{
    return namesakes->functions;
}
