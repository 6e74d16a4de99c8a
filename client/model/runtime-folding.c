#include "client/model/runtime-folding.h"

#include "client/model/runtimes.h"

/* What one location becomes in a folded stack. */
struct replacement {
    enum code_role role;
    uint32_t activity; /* the location that stands for this one, or 0 */
    bool folds_stack;  /* a stack with this location is folded */
};

/* What is known of a stack, for the stacks that continue it. */
struct prefix {
    uint32_t bare; /* its folded form without any of the host's frames */
    bool has_script;
    bool is_folded;
    bool leads_to_folded; /* a stack that continues it loses the host's frames of this one */
};

static bool has_runtime(const struct dictionary *dictionary)
{
    for (uint32_t id = dictionary_count(dictionary, ENTRY_MODULE); id > 0; id--) {
        const struct module_entry *module = dictionary_module(dictionary, id);
        if (module->kind == MODULE_SCRIPT || runtime_has_own_threads(module->language))
            return true;
    }
    return false;
}

static const char *name_of(const struct dictionary *dictionary, uint32_t function)
{
    return dictionary_string(dictionary, dictionary_function(dictionary, function)->name);
}

/* The module has no language, so that this frame is not folded in its turn. */
static uint32_t add_activity(struct dictionary *dictionary, enum language language,
                             const char *name)
{
    g_autofree char *path = g_strdup_printf("[%s]", runtime_language_key(language));
    struct module_entry module = {
        .file_id = FILE_ID_PLACEHOLDER,
        .kind = MODULE_ANONYMOUS,
        .path = dictionary_add_string(dictionary, path),
    };
    struct function_entry function = {
        .module = dictionary_add_module(dictionary, &module),
        .name = dictionary_add_string(dictionary, name),
    };
    struct source_frame frame = {.function = dictionary_add_function(dictionary, &function)};
    uint32_t location = dictionary_add_location(dictionary, function.module, function.name);
    dictionary_name_location(dictionary, location, &frame, 1);
    return location;
}

static struct replacement replace_function(struct dictionary *dictionary, uint32_t module_id,
                                           uint32_t function)
{
    const struct module_entry *module = dictionary_module(dictionary, module_id);
    enum language language = module->language;
    const char *name = name_of(dictionary, function);
    enum code_role role = runtime_role(dictionary, module, name);
    g_autofree char *activity = role == ROLE_RUNTIME ? runtime_activity(language, name) : NULL;
    return (struct replacement){
        .role = role,
        .activity = activity ? add_activity(dictionary, language, activity) : 0,
        .folds_stack = role == ROLE_SCRIPT || (activity && runtime_has_own_threads(language)),
    };
}

struct cached_replacement {
    uint32_t module; /* 0 until `replacement` is set */
    struct replacement replacement;
};

/* `cache` is indexed by function id. It saves comparing a name once for each of its addresses. */
static struct replacement replace_location(struct dictionary *dictionary, uint32_t location,
                                           GArray *cache)
{
    uint32_t module = dictionary_location(dictionary, location)->module;
    struct replacement outermost = {0};
    size_t count = 1;
    for (size_t i = 0; i < count; i++) {
        const struct source_frame *frames = dictionary_frames(dictionary, location, &count);
        uint32_t function = count ? frames[i].function : 0;
        g_array_set_size(cache, MAX(cache->len, function + 1));
        struct cached_replacement *cached =
            &g_array_index(cache, struct cached_replacement, function);
        if (cached->module != module)
            *cached =
                (struct cached_replacement){module, replace_function(dictionary, module, function)};
        struct replacement replacement = cached->replacement;
        if (i == 0)
            outermost = replacement;
        if (outermost.role != ROLE_RUNTIME)
            break;
        if (replacement.activity)
            return replacement;
    }
    return outermost;
}

/* Returns an array of struct replacement that is indexed by location id. */
static GArray *find_replacements(struct dictionary *dictionary)
{
    uint32_t count = dictionary_count(dictionary, ENTRY_LOCATION);
    g_autoptr(GArray) cache = g_array_new(FALSE, TRUE, sizeof(struct cached_replacement));
    GArray *array = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct replacement)), 1);
    for (uint32_t id = 1; id <= count; id++) {
        struct replacement replacement = replace_location(dictionary, id, cache);
        g_array_append_val(array, replacement);
    }
    /* An activity's own frame stands for itself, as it does in the stacks of an earlier folding. */
    g_array_set_size(array, dictionary_count(dictionary, ENTRY_LOCATION) + 1);
    struct replacement *replacements = (struct replacement *)array->data;
    for (uint32_t id = 1; id <= count; id++)
        if (replacements[id].activity)
            replacements[replacements[id].activity] = replacements[id];
    return array;
}

/* `parent` is the folded form of the node's parent. */
static uint32_t fold_node(struct dictionary *dictionary, uint32_t id, uint32_t parent,
                          struct replacement replacement)
{
    struct stack_entry node = *dictionary_stack(dictionary, id);
    uint32_t location = replacement.activity ?: node.location;
    if (replacement.activity ? dictionary_stack(dictionary, parent)->location == location
                             : replacement.role == ROLE_RUNTIME)
        return parent;
    if (parent == node.parent && location == node.location)
        return id;
    return dictionary_add_stack(dictionary, parent, location);
}

static GHashTable *find_host_names(const struct dictionary *dictionary, struct prefix *prefixes,
                                   uint32_t count, const struct replacement *replacements)
{
    GHashTable *names = g_hash_table_new(NULL, NULL);
    for (uint32_t id = count; id > 0; id--) {
        const struct stack_entry *node = dictionary_stack(dictionary, id);
        enum code_role role = replacements[node->location].role;
        if (!prefixes[id].leads_to_folded && role != ROLE_SCRIPT &&
            (prefixes[id].has_script || !prefixes[id].is_folded))
            continue;
        prefixes[node->parent].leads_to_folded = true;
        size_t named;
        const struct source_frame *frames = dictionary_frames(dictionary, node->location, &named);
        for (size_t i = 0; role == ROLE_HOST && i < named; i++)
            g_hash_table_add(names, (char *)name_of(dictionary, frames[i].function));
    }
    return names;
}

struct runtime_folding *runtime_folding_new(struct dictionary *dictionary)
{
    if (!has_runtime(dictionary))
        return NULL;
    g_autoptr(GArray) array = find_replacements(dictionary);
    const struct replacement *replacements = (struct replacement *)array->data;
    uint32_t count = dictionary_count(dictionary, ENTRY_STACK);
    uint32_t *folded = g_new0(uint32_t, (size_t)count + 1);
    g_autofree struct prefix *prefixes = g_new0(struct prefix, (size_t)count + 1);
    /* Every stack gets a bare form, because it may be the start of one that is folded. */
    for (uint32_t id = 1; id <= count; id++) {
        struct stack_entry node = *dictionary_stack(dictionary, id);
        struct replacement replacement = replacements[node.location];
        struct prefix parent = prefixes[node.parent];
        struct prefix *prefix = &prefixes[id];
        prefix->has_script = parent.has_script || replacement.role == ROLE_SCRIPT;
        prefix->is_folded = parent.is_folded || replacement.folds_stack;
        prefix->bare = replacement.role == ROLE_HOST
                           ? parent.bare
                           : fold_node(dictionary, id, parent.bare, replacement);
        bool keeps_host = parent.has_script && replacement.role != ROLE_SCRIPT &&
                          (replacement.role == ROLE_HOST || folded[node.parent] != parent.bare);
        folded[id] = keeps_host ? fold_node(dictionary, id, folded[node.parent], replacement)
                     : prefix->is_folded ? prefix->bare
                                         : id;
    }
    struct runtime_folding *folding = g_new(struct runtime_folding, 1);
    *folding = (struct runtime_folding){folded,
                                        find_host_names(dictionary, prefixes, count, replacements)};
    return folding;
}

void runtime_folding_free(struct runtime_folding *folding)
{
    if (!folding)
        return;
    g_free(folding->stacks);
    g_hash_table_unref(folding->host_names);
    g_free(folding);
}
