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
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    for (uint32_t id = 1; id <= view_stack_count(view); id++) {
        view_stack_frames(view, view_stack(view, id), frames);
        for (guint i = 0; i < frames->len; i++) {
            const struct frame *frame = &g_array_index(frames, struct frame, i);
            char *module = (char *)view_function(view, frame->function)->module;
            if (dictionary_function(dictionary, frame->source.function)->debug_info == reason &&
                g_hash_table_add(listed, module))
                g_ptr_array_add(modules, module);
        }
    }
    return modules;
}
