#include "client/model/runtime-folding.h"

#include <glib.h>

#include "client/model/runtimes.h"

enum role {
    ROLE_NATIVE,
    ROLE_SCRIPT,
    ROLE_RUNTIME,
    ROLE_COLLECTOR,
};

/* What one location becomes in a folded stack. */
struct replacement {
    uint32_t location; /* 0 if the frame is left out */
    enum role role;
};

static bool has_script(const struct dictionary *dictionary)
{
    for (uint32_t id = dictionary_count(dictionary, ENTRY_MODULE); id > 0; id--)
        if (dictionary_module(dictionary, id)->kind == MODULE_SCRIPT)
            return true;
    return false;
}

static const char *name_of(const struct dictionary *dictionary, const struct source_frame *frame)
{
    return dictionary_string(dictionary, dictionary_function(dictionary, frame->function)->name);
}

static enum role role_of(const struct dictionary *dictionary, const struct module_entry *module,
                         uint32_t location)
{
    if (module->kind == MODULE_SCRIPT)
        return ROLE_SCRIPT;
    size_t count;
    const struct source_frame *frames = dictionary_frames(dictionary, location, &count);
    if (!runtime_owns(dictionary, module, count ? name_of(dictionary, frames) : ""))
        return ROLE_NATIVE;
    for (size_t i = 0; i < count; i++)
        if (runtime_collects_garbage(module, name_of(dictionary, &frames[i])))
            return ROLE_COLLECTOR;
    return ROLE_RUNTIME;
}

/* The module has no language, so that this frame is not folded in its turn. */
static uint32_t add_collector(struct dictionary *dictionary, enum language language)
{
    g_autofree char *path = g_strdup_printf("[%s]", runtime_language_key(language));
    struct module_entry module = {
        .file_id = FILE_ID_PLACEHOLDER,
        .kind = MODULE_ANONYMOUS,
        .path = dictionary_add_string(dictionary, path),
    };
    struct function_entry function = {
        .module = dictionary_add_module(dictionary, &module),
        .name = dictionary_add_string(dictionary, "[garbage collection]"),
    };
    struct source_frame frame = {.function = dictionary_add_function(dictionary, &function)};
    uint32_t location = dictionary_add_location(dictionary, function.module, 0);
    dictionary_name_location(dictionary, location, &frame, 1);
    return location;
}

/* Returns an array that is indexed by location id. */
static struct replacement *find_replacements(struct dictionary *dictionary)
{
    uint32_t count = dictionary_count(dictionary, ENTRY_LOCATION);
    struct replacement *replacements = g_new0(struct replacement, (size_t)count + 1);
    for (uint32_t id = 1; id <= count; id++) {
        const struct module_entry *module =
            dictionary_module(dictionary, dictionary_location(dictionary, id)->module);
        enum role role = role_of(dictionary, module, id);
        replacements[id].role = role;
        if (role == ROLE_COLLECTOR)
            replacements[id].location = add_collector(dictionary, module->language);
        else if (role != ROLE_RUNTIME)
            replacements[id].location = id;
    }
    return replacements;
}

/* `parent` is the folded form of the node's parent. */
static uint32_t fold_node(struct dictionary *dictionary, uint32_t id, uint32_t parent,
                          struct replacement replacement)
{
    if (replacement.role == ROLE_RUNTIME ||
        (replacement.role == ROLE_COLLECTOR &&
         dictionary_stack(dictionary, parent)->location == replacement.location))
        return parent;
    if (replacement.role != ROLE_COLLECTOR && parent == dictionary_stack(dictionary, id)->parent)
        return id;
    return dictionary_add_stack(dictionary, parent, replacement.location);
}

uint32_t *runtime_folding_map(struct dictionary *dictionary)
{
    if (!has_script(dictionary))
        return NULL;
    g_autofree struct replacement *replacements = find_replacements(dictionary);
    uint32_t count = dictionary_count(dictionary, ENTRY_STACK);
    uint32_t *folded = g_new0(uint32_t, (size_t)count + 1);
    g_autofree bool *is_interpreted = g_new0(bool, (size_t)count + 1);
    for (uint32_t id = 1; id <= count; id++) {
        struct stack_entry node = *dictionary_stack(dictionary, id);
        struct replacement replacement = replacements[node.location];
        is_interpreted[id] = is_interpreted[node.parent] || replacement.role == ROLE_SCRIPT;
        folded[id] = fold_node(dictionary, id, folded[node.parent], replacement);
    }
    /* Every stack was folded, because it may be the start of one that has a script's frame. */
    for (uint32_t id = 1; id <= count; id++)
        if (!is_interpreted[id])
            folded[id] = id;
    return folded;
}
