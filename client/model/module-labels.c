#include "client/model/module-labels.h"

#include <string.h>

#include "client/model/identity-group.h"
#include "client/model/runtimes.h"

static const char *path_of(const struct dictionary *dictionary, uint32_t module)
{
    return dictionary_string(dictionary, dictionary_module(dictionary, module)->path);
}

static int compare_paths(const void *left, const void *right)
{
    return function_files_compare(*(char *const *)left, *(char *const *)right);
}

/* `paths` is sorted, and has each script's path once. */
static char *label_script(GArray *paths, const char *path)
{
    guint at = 0;
    g_array_binary_search(paths, &path, compare_paths, &at);
    const char **sorted = (const char **)paths->data;
    unsigned before = at ? function_files_shared(sorted[at - 1], path) : 0;
    unsigned after = at + 1 < paths->len ? function_files_shared(sorted[at + 1], path) : 0;
    unsigned fewest = g_str_has_suffix(path, "/__init__.py");
    unsigned folders = MAX(MAX(before, after), fewest);
    return folders ? g_strdup(identity_path_end(path, folders) ?: path) : NULL;
}

static void label_scripts(const struct dictionary *dictionary, GPtrArray *labels)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) paths = g_array_new(FALSE, FALSE, sizeof(const char *));
    for (uint32_t id = 1; id < labels->len; id++) {
        const struct module_entry *module = dictionary_module(dictionary, id);
        const char *path = path_of(dictionary, id);
        if (module->kind == MODULE_SCRIPT && g_hash_table_add(seen, GUINT_TO_POINTER(module->path)))
            g_array_append_val(paths, path);
    }
    g_array_sort(paths, compare_paths);
    for (uint32_t id = 1; id < labels->len; id++)
        if (dictionary_module(dictionary, id)->kind == MODULE_SCRIPT &&
            !script_path_is_built_in(path_of(dictionary, id)))
            labels->pdata[id] = label_script(paths, path_of(dictionary, id));
}

static const char *base_name_of(const struct dictionary *dictionary, uint32_t module)
{
    const char *path = path_of(dictionary, module);
    return identity_path_end(path, 0) ?: path;
}

/* Returns "_json.so" for _json.cpython-311-x86_64-linux-gnu.so and _json.abi3.so, or else NULL. */
static char *without_abi_tag(const char *name)
{
    const char *tag = strstr(name, ".cpython-") ?: strstr(name, ".abi3.");
    if (!tag || tag == name || g_strcmp0(strchr(tag + 1, '.'), ".so") != 0)
        return NULL;
    return g_strdup_printf("%.*s.so", (int)(tag - name), name);
}

static int compare_names(const void *left, const void *right, void *)
{
    return strcmp(left, right);
}

static void label_extensions(const struct dictionary *dictionary, GPtrArray *labels)
{
    /* From a name as it would be shown to its base name, or to "" if several base names have it. */
    g_autoptr(GTree) owners = g_tree_new_full(compare_names, NULL, g_free, NULL);
    for (uint32_t id = 1; id < labels->len; id++) {
        if (dictionary_module(dictionary, id)->kind != MODULE_FILE)
            continue;
        const char *name = base_name_of(dictionary, id);
        labels->pdata[id] = without_abi_tag(name);
        const char *shown = labels->pdata[id] ?: name;
        const char *owner = g_tree_lookup(owners, shown) ?: name;
        g_tree_insert(owners, g_strdup(shown), (char *)(strcmp(owner, name) == 0 ? name : ""));
    }
    for (uint32_t id = 1; id < labels->len; id++)
        if (labels->pdata[id] && !*(const char *)g_tree_lookup(owners, labels->pdata[id]))
            g_clear_pointer(&labels->pdata[id], g_free);
}

GPtrArray *module_labels_new(const struct dictionary *dictionary)
{
    GPtrArray *labels = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(labels, (int)dictionary_count(dictionary, ENTRY_MODULE) + 1);
    label_extensions(dictionary, labels);
    label_scripts(dictionary, labels);
    return labels;
}
