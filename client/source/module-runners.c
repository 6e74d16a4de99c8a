#include "client/source/module-runners.h"

#include "client/analysis/process-events.h"
#include "client/model/view-threads.h"

struct module_runners {
    const struct view *view;
    const struct dictionary *dictionary;
    int64_t *program_starts_ns; /* from find_program_starts(); NULL until a script needs it */
    GHashTable *by_module;      /* struct runners */
    struct intern_table pairs;  /* uint32_t[2]: each script and process entry that has been added */
};

static void runners_free(void *element)
{
    struct runners *runners = element;
    g_array_unref(runners->uids);
    g_array_unref(runners->processes);
    g_free(runners);
}

static struct runners *find_runners(struct module_runners *all, uint32_t module)
{
    struct runners *runners = g_hash_table_lookup(all->by_module, GUINT_TO_POINTER(module));
    if (!runners) {
        runners = g_new0(struct runners, 1);
        runners->uids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        runners->processes = g_array_new(FALSE, FALSE, sizeof(struct script_process));
        g_hash_table_insert(all->by_module, GUINT_TO_POINTER(module), runners);
    }
    return runners;
}

const struct runners *module_runners_of(struct module_runners *all, uint32_t module)
{
    return find_runners(all, module);
}

/* Returns, for each process entry, when its program started. A forked worker runs scripts that its
 * parent read. A profile lacks the execs from before the daemon started, so a process counts as
 * forked only if it also has or had its parent's name. */
static int64_t *find_program_starts(const struct view *view)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    scoped(process_tree) tree = process_tree_new(view);
    uint32_t count = dictionary_count(dictionary, ENTRY_PROCESS);
    int64_t *starts_ns = g_new0(int64_t, (size_t)count + 1);
    for (uint32_t id = 1; id <= count; id++) {
        const struct process_entry *entry = dictionary_process(dictionary, id);
        const struct process *process = process_tree_find(tree, id);
        uint32_t parent_name = dictionary_process(dictionary, entry->parent)->name;
        bool is_forked = entry->name == parent_name ||
                         dictionary_process(dictionary, process->first_entry)->name == parent_name;
        int64_t inherited_ns = is_forked ? starts_ns[entry->parent] : 0;
        int64_t exec_ns = process_events_last_exec_ns(process, entry->since_ns);
        starts_ns[id] = exec_ns ?: inherited_ns ?: MAX(entry->start_ns, 0);
    }
    return starts_ns;
}

static void add_uid(GArray *uids, uint32_t uid)
{
    for (guint i = 0; i < uids->len; i++)
        if (g_array_index(uids, uint32_t, i) == uid)
            return;
    g_array_append_val(uids, uid);
}

static void add_runner(struct module_runners *all, uint32_t module, uint32_t process)
{
    const struct process_entry *entry = dictionary_process(all->dictionary, process);
    struct runners *runners = find_runners(all, module);
    add_uid(runners->uids, entry->uid);

    if (dictionary_module(all->dictionary, module)->kind != MODULE_SCRIPT)
        return;
    uint32_t pair[] = {module, process};
    uint32_t hash = intern_table_hash(&all->pairs, pair, sizeof pair);
    if (intern_table_find(&all->pairs, pair, sizeof pair, hash, intern_table_starts_with))
        return;
    intern_table_insert(&all->pairs, pair, hash);
    struct script_process added = {entry->pid, entry->start_ns};
    if (!entry->pool)
        g_array_append_val(runners->processes, added);

    if (!all->program_starts_ns)
        all->program_starts_ns = find_program_starts(all->view);
    int64_t start_ns = all->program_starts_ns[process];
    if (start_ns && (!runners->program_start_ns || start_ns < runners->program_start_ns))
        runners->program_start_ns = start_ns;
}

/* Returns, for each dictionary stack, whether it has a script's frame. */
static bool *find_script_stacks(const struct dictionary *dictionary)
{
    uint32_t count = dictionary_count(dictionary, ENTRY_STACK);
    bool *has_script = g_new0(bool, (size_t)count + 1);
    for (uint32_t id = 1; id <= count; id++) {
        const struct stack_entry *node = dictionary_stack(dictionary, id);
        uint32_t module = dictionary_location(dictionary, node->location)->module;
        has_script[id] = has_script[node->parent] ||
                         dictionary_module(dictionary, module)->kind == MODULE_SCRIPT;
    }
    return has_script;
}

static void add_stacks(struct module_runners *all, const struct view *view)
{
    const struct dictionary *dictionary = all->dictionary;
    g_autoptr(GArray) parts = view_thread_stacks(view);
    g_autofree bool *has_script = find_script_stacks(dictionary);
    /* By stack id: the process that was last recorded for that stack and its callers. It avoids
     * walking a stack twice. Native frames need no second walk for the same user. */
    g_autofree uint32_t *noted =
        g_new0(uint32_t, (size_t)dictionary_count(dictionary, ENTRY_STACK) + 1);
    for (guint i = 0; i < parts->len; i++) {
        const struct thread_stack *part = &g_array_index(parts, struct thread_stack, i);
        uint32_t process = dictionary_thread(dictionary, part->thread)->process;
        uint32_t uid = dictionary_process(dictionary, process)->uid;
        for (uint32_t id = view_stack(view, part->stack)->stack; id && noted[id] != process;) {
            if (noted[id] && !has_script[id] &&
                dictionary_process(dictionary, noted[id])->uid == uid)
                break;
            const struct stack_entry *node = dictionary_stack(dictionary, id);
            size_t count;
            const struct frame *frames = view_location_frames(view, node->location, &count);
            for (size_t j = 0; j < count; j++)
                add_runner(all, frames[j].module, process);
            noted[id] = process;
            id = node->parent;
        }
    }
}

struct module_runners *module_runners_new(const struct view *view)
{
    struct module_runners *all = g_new(struct module_runners, 1);
    *all = (struct module_runners){
        .view = view,
        .dictionary = view->profile->dictionary,
        .by_module = g_hash_table_new_full(NULL, NULL, NULL, runners_free),
    };
    intern_table_init(&all->pairs, 2 * sizeof(uint32_t));
    add_stacks(all, view);
    return all;
}

void module_runners_free(struct module_runners *all)
{
    g_hash_table_unref(all->by_module);
    intern_table_clear(&all->pairs);
    g_free(all->program_starts_ns);
    g_free(all);
}
