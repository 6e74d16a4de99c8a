#include "client/model/view-interpreted.h"

/* This marker says where a stack ends, and stands for nothing that is missing. */
#define VIRTUAL_THREAD "[java: virtual thread]"

/* What the frames of a location or a stack lack. A stack has its outermost module of each kind. */
struct lack {
    uint32_t marker;    /* a module */
    uint32_t unread;    /* a module that has an unread_reason */
    uint8_t runtime;    /* the innermost unread runtime's id */
    bool is_unnamed;    /* it has generated code without a name, for which there is no reason */
    bool has_named_jit; /* it has generated code that a perf map names */
};

static bool is_marker(const struct module_entry *module)
{
    return module->kind == MODULE_SCRIPT && module->file_id == FILE_ID_PLACEHOLDER;
}

/* Returns each module's unread runtime, or NULL if no module can lack anything. */
static uint8_t *find_runtimes(const struct dictionary *dictionary)
{
    uint32_t count = dictionary_count(dictionary, ENTRY_MODULE);
    g_autofree uint8_t *runtimes = g_new0(uint8_t, (size_t)count + 1);
    bool may_lack = false;
    for (uint32_t id = 1; id <= count; id++) {
        const struct module_entry *module = dictionary_module(dictionary, id);
        runtimes[id] = unread_runtime_of(dictionary, module);
        may_lack |= runtimes[id] || is_marker(module) || module->unread_reason ||
                    module->kind == MODULE_ANONYMOUS;
    }
    return may_lack ? g_steal_pointer(&runtimes) : NULL;
}

static struct lack lack_at(const struct dictionary *dictionary, uint32_t location,
                           const uint8_t *runtimes)
{
    uint32_t id = dictionary_location(dictionary, location)->module;
    const struct module_entry *module = dictionary_module(dictionary, id);
    size_t count;
    const struct source_frame *frames = dictionary_frames(dictionary, location, &count);
    uint32_t name = count ? dictionary_function(dictionary, frames->function)->name : 0;
    if (module->kind == MODULE_ANONYMOUS && (name || module->file_id == FILE_ID_PLACEHOLDER))
        return (struct lack){.has_named_jit = true};
    if (module->unread_reason)
        return (struct lack){.unread = id};
    if (is_marker(module) && strcmp(dictionary_string(dictionary, name), VIRTUAL_THREAD) != 0)
        return (struct lack){.marker = id};
    return (struct lack){.runtime = runtimes[id], .is_unnamed = module->kind == MODULE_ANONYMOUS};
}

/* Returns an array that is indexed by dictionary stack id. */
static struct lack *find_lacks(const struct dictionary *dictionary, const uint8_t *runtimes)
{
    uint32_t locations = dictionary_count(dictionary, ENTRY_LOCATION);
    g_autofree struct lack *of_location = g_new0(struct lack, (size_t)locations + 1);
    for (uint32_t id = 1; id <= locations; id++)
        of_location[id] = lack_at(dictionary, id, runtimes);

    uint32_t count = dictionary_count(dictionary, ENTRY_STACK);
    struct lack *lacks = g_new0(struct lack, (size_t)count + 1);
    for (uint32_t id = 1; id <= count; id++) {
        const struct stack_entry *node = dictionary_stack(dictionary, id);
        struct lack parent = lacks[node->parent];
        struct lack own = of_location[node->location];
        lacks[id] = (struct lack){
            .marker = parent.marker ?: own.marker,
            .unread = parent.unread ?: own.unread,
            .runtime = own.runtime ?: parent.runtime,
            .is_unnamed = parent.is_unnamed || own.is_unnamed,
            .has_named_jit = parent.has_named_jit || own.has_named_jit,
        };
    }
    return lacks;
}

/* `by_module` is indexed by module id, and `by_language` by language. */
static void sum_modules(const struct dictionary *dictionary, const struct module_samples *by_module,
                        struct module_samples *by_language)
{
    for (uint32_t id = 1; id <= dictionary_count(dictionary, ENTRY_MODULE); id++) {
        const struct module_entry *module = dictionary_module(dictionary, id);
        struct module_samples *sum = &by_language[module->language];
        if (!by_module[id].samples)
            continue;
        sum->reasons_differ |=
            sum->module &&
            dictionary_module(dictionary, sum->module)->unread_reason != module->unread_reason;
        sum->samples += by_module[id].samples;
        sum->dropped += by_module[id].dropped;
        if (!sum->module || by_module[id].samples > by_module[sum->module].samples)
            sum->module = id;
    }
}

static void add_stack(struct module_samples *sum, const struct view_stack *stack)
{
    sum->samples += stack->samples;
    sum->dropped += stack->dropped;
}

static void count_modules(struct view *view, const struct lack *lacks)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    size_t slots = (size_t)dictionary_count(dictionary, ENTRY_MODULE) + 1;
    g_autofree struct module_samples *marked = g_new0(struct module_samples, slots);
    g_autofree struct module_samples *unread = g_new0(struct module_samples, slots);
    for (uint32_t id = 1; id <= view_stack_count(view); id++) {
        const struct view_stack *stack = view_stack(view, id);
        add_stack(&marked[lacks[stack->stack].marker], stack);
        add_stack(&unread[lacks[stack->stack].unread], stack);
    }
    sum_modules(dictionary, marked, view->summary.interpreted_incomplete);
    sum_modules(dictionary, unread, view->summary.interpreted_unread);
}

/* A stack that ends in generated code may have no other frame. It then gets the runtime that other
 * stacks of its group show. */
static void count_runtimes(struct view *view, const struct lack *lacks)
{
    size_t slots = (size_t)dictionary_count(view->profile->dictionary, ENTRY_STRING) + 1;
    g_autofree uint8_t *of_group = g_new0(uint8_t, slots);
    for (uint32_t id = 1; id <= view_stack_count(view); id++) {
        const struct view_stack *stack = view_stack(view, id);
        of_group[stack->group] = of_group[stack->group] ?: lacks[stack->stack].runtime;
    }
    for (uint32_t id = 1; id <= view_stack_count(view); id++) {
        const struct view_stack *stack = view_stack(view, id);
        struct lack lack = lacks[stack->stack];
        bool is_interpreted = unread_runtime_at(lack.runtime)->interprets && !lack.has_named_jit;
        if (lack.unread || !(lack.is_unnamed || is_interpreted))
            continue;
        uint8_t runtime = lack.runtime ?: of_group[stack->group];
        view->summary.unread_runtimes[runtime] += stack->samples;
        view->summary.unread_runtimes_dropped[runtime] += stack->dropped;
    }
}

void view_interpreted_count(struct view *view)
{
    g_autofree uint8_t *runtimes = find_runtimes(view->profile->dictionary);
    if (!runtimes)
        return;
    g_autofree struct lack *lacks = find_lacks(view->profile->dictionary, runtimes);
    count_modules(view, lacks);
    count_runtimes(view, lacks);
}
