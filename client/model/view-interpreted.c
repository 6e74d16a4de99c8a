#include "client/model/view-interpreted.h"

typedef bool module_test(const struct module_entry *module);

static bool is_marker(const struct module_entry *module)
{
    return module->kind == MODULE_SCRIPT && module->file_id == FILE_ID_PLACEHOLDER;
}

static bool is_unread(const struct module_entry *module)
{
    return module->unread_reason;
}

static bool any_module(const struct dictionary *dictionary, module_test *test)
{
    for (uint32_t id = dictionary_count(dictionary, ENTRY_MODULE); id > 0; id--)
        if (test(dictionary_module(dictionary, id)))
            return true;
    return false;
}

/* Returns, for each dictionary stack, its outermost module that passes the test, or 0. */
static uint32_t *find_modules(const struct dictionary *dictionary, module_test *test)
{
    uint32_t count = dictionary_count(dictionary, ENTRY_STACK);
    uint32_t *modules = g_new0(uint32_t, (size_t)count + 1);
    for (uint32_t id = 1; id <= count; id++) {
        const struct stack_entry *node = dictionary_stack(dictionary, id);
        uint32_t module = dictionary_location(dictionary, node->location)->module;
        modules[id] = modules[node->parent]
                          ?: test(dictionary_module(dictionary, module)) ? module
                                                                         : 0;
    }
    return modules;
}

static struct module_samples count_samples(const struct view *view, module_test *test)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    struct module_samples result = {0};
    if (!any_module(dictionary, test))
        return result;

    g_autofree uint32_t *module_of_stack = find_modules(dictionary, test);
    uint32_t count = dictionary_count(dictionary, ENTRY_MODULE);
    g_autofree uint64_t *samples = g_new0(uint64_t, (size_t)count + 1);
    for (uint32_t id = 1; id <= view_stack_count(view); id++)
        samples[module_of_stack[view_stack(view, id)->stack]] += view_stack(view, id)->samples;
    samples[0] = 0;
    for (uint32_t id = 1; id <= count; id++) {
        result.samples += samples[id];
        if (samples[id] > samples[result.module])
            result.module = id;
    }
    uint32_t reason = dictionary_module(dictionary, result.module)->unread_reason;
    for (uint32_t id = 1; id <= count; id++)
        result.reasons_differ |=
            samples[id] && dictionary_module(dictionary, id)->unread_reason != reason;
    return result;
}

void view_interpreted_count(struct view *view)
{
    view->summary.interpreted_incomplete = count_samples(view, is_marker);
    view->summary.interpreted_unread = count_samples(view, is_unread);
}
