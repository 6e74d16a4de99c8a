#include "client/analysis/unused-debug-data.h"

static bool any_function_has(const struct dictionary *dictionary, enum debug_info reason)
{
    for (uint32_t id = dictionary_count(dictionary, ENTRY_FUNCTION); id > 0; id--)
        if (dictionary_function(dictionary, id)->debug_info == reason)
            return true;
    return false;
}

GPtrArray *unused_debug_data_find(const struct view *view, enum debug_info reason)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    GPtrArray *modules = g_ptr_array_new();
    if (!any_function_has(dictionary, reason))
        return modules;

    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree bool *is_visited =
        g_new0(bool, (size_t)dictionary_count(dictionary, ENTRY_STACK) + 1);
    for (uint32_t leaf = 1; leaf <= view_stack_count(view); leaf++) {
        for (uint32_t id = view_stack(view, leaf)->stack; id && !is_visited[id];
             id = dictionary_stack(dictionary, id)->parent) {
            is_visited[id] = true;
            size_t count;
            const struct frame *frame =
                view_location_frames(view, dictionary_stack(dictionary, id)->location, &count);
            char *module = (char *)view_function(view, frame->function)->module;
            if (dictionary_function(dictionary, frame->source.function)->debug_info == reason &&
                g_hash_table_add(listed, module))
                g_ptr_array_add(modules, module);
        }
    }
    return modules;
}
