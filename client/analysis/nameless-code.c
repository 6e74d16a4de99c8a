#include "client/analysis/nameless-code.h"

#include "common/compare.h"

/* What a dictionary stack has, from its root down. Kernel frames do not count. */
struct naming {
    int32_t excess;  /* frames without a name, minus frames with one */
    uint32_t module; /* of the innermost frame without a name */
    bool ends_nameless;
};

static struct naming *survey_stacks(const struct dictionary *dictionary)
{
    uint32_t count = dictionary_count(dictionary, ENTRY_STACK);
    struct naming *stacks = g_new0(struct naming, (size_t)count + 1);
    for (uint32_t id = 1; id <= count; id++) {
        const struct stack_entry *node = dictionary_stack(dictionary, id);
        uint32_t module = dictionary_location(dictionary, node->location)->module;
        enum module_kind kind = dictionary_module(dictionary, module)->kind;
        struct naming *naming = &stacks[id];
        *naming = stacks[node->parent];
        if (kind == MODULE_KERNEL)
            continue;
        naming->ends_nameless =
            kind == MODULE_FILE &&
            dictionary_name_quality(dictionary, node->location) == NAME_QUALITY_NONE;
        naming->excess += naming->ends_nameless ? 1 : -1;
        if (naming->ends_nameless)
            naming->module = module;
    }
    return stacks;
}

static int compare_weights(const void *left, const void *right, void *weights_ns)
{
    return ORDER(((int64_t *)weights_ns)[*(const uint32_t *)right],
                 ((int64_t *)weights_ns)[*(const uint32_t *)left]);
}

struct nameless_code nameless_code_find(const struct view *view)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    g_autofree struct naming *stacks = survey_stacks(dictionary);
    g_autofree int64_t *weights_ns =
        g_new0(int64_t, (size_t)dictionary_count(dictionary, ENTRY_MODULE) + 1);
    g_autoptr(GHashTable) by_path = g_hash_table_new(NULL, NULL);
    struct nameless_code found = {0, g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    for (uint32_t id = 1; id <= view_stack_count(view); id++) {
        const struct view_stack *stack = view_stack(view, id);
        const struct naming *naming = &stacks[stack->stack];
        if (!naming->ends_nameless && naming->excess <= 0)
            continue;
        void *path = GUINT_TO_POINTER(dictionary_module(dictionary, naming->module)->path);
        if (!g_hash_table_contains(by_path, path)) {
            g_hash_table_insert(by_path, path, GUINT_TO_POINTER(naming->module));
            g_array_append_val(found.modules, naming->module);
        }
        weights_ns[GPOINTER_TO_UINT(g_hash_table_lookup(by_path, path))] += stack->weight_ns;
        found.weight_ns += stack->weight_ns;
    }
    g_array_sort_with_data(found.modules, compare_weights, weights_ns);
    return found;
}
