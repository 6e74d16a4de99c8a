#include "client/names/wanted-modules.h"

#include "common/compare.h"

/* The users who ran some code are a set of bits. Any users past the first 63 share the last bit,
 * which stands for everyone. */
#define USERS_MAX 63
#define BUILD_ID_MAX_DIGITS 128

struct usage {
    double self_ns;
    double total_ns;
    uint64_t users;
};

struct survey {
    const struct dictionary *dictionary;
    uint32_t uids[USERS_MAX + 1];
    unsigned uid_count;
    struct wanted_module **modules; /* by dictionary id; NULL for one that cannot be renamed */
};

const struct function_entry *location_function(const struct dictionary *dictionary,
                                               uint32_t location)
{
    size_t count;
    const struct source_frame *frames = dictionary_frames(dictionary, location, &count);
    return dictionary_function(dictionary, count ? frames->function : 0);
}

static void wanted_module_free(void *pointer)
{
    struct wanted_module *wanted = pointer;
    g_array_unref(wanted->locations);
    g_array_unref(wanted->runner_uids);
    g_free(wanted);
}

bool module_can_be_renamed(const struct dictionary *dictionary, const struct module_entry *module)
{
    const char *build_id = dictionary_string(dictionary, module->build_id);
    size_t digits = strspn(build_id, "0123456789abcdef");
    return (module->kind == MODULE_FILE || module->kind == MODULE_KERNEL ||
            module->kind == MODULE_VDSO) &&
           module->file_id != FILE_ID_PLACEHOLDER && digits > 2 && digits % 2 == 0 &&
           digits <= BUILD_ID_MAX_DIGITS && !build_id[digits];
}

static uint64_t bit_of_user(struct survey *survey, uint32_t uid)
{
    unsigned index = 0;
    while (index < survey->uid_count && survey->uids[index] != uid)
        index++;
    if (index == survey->uid_count && index < USERS_MAX)
        survey->uids[survey->uid_count++] = uid;
    return UINT64_C(1) << index;
}

/* Returns each dictionary stack's usage. Element 0 has that of the whole profile. */
static struct usage *measure_stacks(struct survey *survey, const GArray *samples,
                                    const struct selection *selection)
{
    const struct dictionary *dictionary = survey->dictionary;
    uint32_t count = dictionary_count(dictionary, ENTRY_STACK);
    struct usage *stacks = g_new0(struct usage, (size_t)count + 1);
    uint32_t thread_count = dictionary_count(dictionary, ENTRY_THREAD);
    g_autofree uint64_t *user_of_thread = g_new0(uint64_t, (size_t)thread_count + 1);
    g_autofree bool *is_left_out = g_new0(bool, (size_t)thread_count + 1);
    for (uint32_t id = 1; selection && id <= thread_count; id++)
        is_left_out[id] = !selection_has_thread(selection, dictionary, id);
    for (guint i = 0; i < samples->len; i++) {
        const struct sample *sample = &g_array_index(samples, struct sample, i);
        if (is_left_out[sample->thread])
            continue;
        if (!user_of_thread[sample->thread]) {
            uint32_t process = dictionary_thread(dictionary, sample->thread)->process;
            user_of_thread[sample->thread] =
                bit_of_user(survey, dictionary_process(dictionary, process)->uid);
        }
        stacks[sample->stack].self_ns += (double)sample->weight_ns;
        stacks[sample->stack].total_ns += (double)sample->weight_ns;
        stacks[sample->stack].users |= user_of_thread[sample->thread];
    }
    for (uint32_t id = count; id > 0; id--) {
        struct usage *parent = &stacks[dictionary_stack(dictionary, id)->parent];
        parent->total_ns += stacks[id].total_ns;
        parent->users |= stacks[id].users;
    }
    return stacks;
}

static uint32_t module_of_stack(const struct dictionary *dictionary, uint32_t stack)
{
    return dictionary_location(dictionary, dictionary_stack(dictionary, stack)->location)->module;
}

static bool is_kernel(const struct dictionary *dictionary, uint32_t module)
{
    return dictionary_module(dictionary, module)->kind == MODULE_KERNEL;
}

/* Returns each module's usage, and marks the locations that samples have. */
static struct usage *measure_modules(const struct dictionary *dictionary,
                                     const struct usage *stacks, bool *is_sampled)
{
    struct usage *modules =
        g_new0(struct usage, (size_t)dictionary_count(dictionary, ENTRY_MODULE) + 1);
    for (uint32_t id = dictionary_count(dictionary, ENTRY_STACK); id > 0; id--) {
        const struct stack_entry *node = dictionary_stack(dictionary, id);
        if (!stacks[id].users)
            continue;
        uint32_t module = module_of_stack(dictionary, id);
        uint32_t caller = module_of_stack(dictionary, node->parent);
        is_sampled[node->location] = true;
        modules[module].users |= stacks[id].users;
        modules[module].self_ns += stacks[id].self_ns;
        if (module == caller)
            continue;
        modules[module].total_ns += stacks[id].total_ns;
        if (is_kernel(dictionary, module) && !is_kernel(dictionary, caller))
            modules[caller].self_ns += stacks[id].total_ns;
    }
    return modules;
}

static struct wanted_module *wanted_module_new(const struct survey *survey, uint32_t module,
                                               const struct usage *usage, double whole_ns)
{
    struct wanted_module *wanted = g_new(struct wanted_module, 1);
    *wanted = (struct wanted_module){
        .module = module,
        .locations = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .runner_uids = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .self_share = usage->self_ns / MAX(whole_ns, 1),
        .calling_ns = usage->total_ns,
    };
    for (unsigned index = 0; index <= USERS_MAX; index++)
        if (usage->users >> index & 1)
            g_array_append_val(wanted->runner_uids, survey->uids[index]);
    return wanted;
}

/* A PLT stub never has lines. */
static bool is_final(const struct dictionary *dictionary, const struct function_entry *function)
{
    return function->debug_info == DEBUG_INFO_PRESENT ||
           (function->debug_info == DEBUG_INFO_ABSENT &&
            g_str_has_suffix(dictionary_string(dictionary, function->name), "@plt"));
}

static void add_locations(const struct survey *survey, const bool *is_sampled)
{
    const struct dictionary *dictionary = survey->dictionary;
    uint32_t count = dictionary_count(dictionary, ENTRY_LOCATION);
    for (uint32_t id = 1; id <= count; id++) {
        struct wanted_module *wanted = survey->modules[dictionary_location(dictionary, id)->module];
        const struct function_entry *function = location_function(dictionary, id);
        if (!wanted)
            continue;
        wanted->has_lines |= function->debug_info == DEBUG_INFO_PRESENT;
        if (is_sampled[id] && !is_final(dictionary, function))
            g_array_append_val(wanted->locations, id);
    }
}

static void judge(const struct dictionary *dictionary, struct wanted_module *wanted)
{
    wanted->seems_complete = wanted->has_lines;
    for (guint i = 0; i < wanted->locations->len; i++) {
        const struct function_entry *function =
            location_function(dictionary, g_array_index(wanted->locations, uint32_t, i));
        wanted->lacks_names |= !function->name;
        wanted->seems_complete &= function->name && function->debug_info == DEBUG_INFO_ABSENT;
    }
}

static int compare_modules(const void *left, const void *right, void *dictionary)
{
    const struct wanted_module *a = *(struct wanted_module *const *)left;
    const struct wanted_module *b = *(struct wanted_module *const *)right;
    return ORDER(is_kernel(dictionary, a->module), is_kernel(dictionary, b->module))
               ?: ORDER(b->self_share, a->self_share)
                      ?: ORDER(b->calling_ns, a->calling_ns);
}

GPtrArray *wanted_modules_list(const struct profile *profile, const struct selection *selection)
{
    const struct dictionary *dictionary = profile->dictionary;
    uint32_t count = dictionary_count(dictionary, ENTRY_MODULE);
    g_autofree struct wanted_module **modules = g_new0(struct wanted_module *, (size_t)count + 1);
    struct survey survey = {dictionary, .uids[USERS_MAX] = UID_UNKNOWN, .modules = modules};
    g_autofree bool *is_sampled =
        g_new0(bool, (size_t)dictionary_count(dictionary, ENTRY_LOCATION) + 1);
    g_autofree struct usage *stacks = measure_stacks(&survey, profile->batch->samples, selection);
    g_autofree struct usage *usages = measure_modules(dictionary, stacks, is_sampled);
    for (uint32_t id = 1; id <= count; id++)
        if (usages[id].users &&
            module_can_be_renamed(dictionary, dictionary_module(dictionary, id)))
            modules[id] = wanted_module_new(&survey, id, &usages[id], stacks[0].total_ns);
    add_locations(&survey, is_sampled);

    GPtrArray *all = g_ptr_array_new_with_free_func(wanted_module_free);
    for (uint32_t id = 1; id <= count; id++) {
        if (modules[id] && modules[id]->locations->len) {
            judge(dictionary, modules[id]);
            g_ptr_array_add(all, modules[id]);
        } else if (modules[id]) {
            wanted_module_free(modules[id]);
        }
    }
    g_ptr_array_sort_with_data(all, compare_modules, profile->dictionary);
    return all;
}
