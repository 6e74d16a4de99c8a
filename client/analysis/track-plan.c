#include "client/analysis/track-plan.h"

#include "client/analysis/track.h"
#include "client/model/view-samples.h"

/* A process or a thread; for TRACK_GROUP, its time in one group. The dictionary may have several
 * entries for one task. */
struct task {
    const struct process *process;
    uint32_t tid;   /* 0 for a process */
    uint32_t group; /* for TRACK_GROUP: from view_thread_group() */
    const char *name;
    struct range sampled; /* from the start of the first sample to the end of the last */
    int64_t named_ns;
    uint32_t track; /* the index of the task's track, plus one */
};

static void *find_or_add(GHashTable *table, char *owned_key, void *value)
{
    void *found = g_hash_table_lookup(table, owned_key);
    if (found) {
        g_free(owned_key);
        return found;
    }
    g_hash_table_insert(table, owned_key, value);
    return value;
}

/* A thread takes its name from its latest sample. Samples are not sorted by time. */
static void add_sample(struct task *task, const struct dictionary *dictionary,
                       const struct sample *sample)
{
    int64_t length_ns = sample_extent_ns(sample);
    task->sampled.since_ns = MIN(task->sampled.since_ns, sample->time_ns);
    task->sampled.until_ns = MAX(task->sampled.until_ns, sample->time_ns + length_ns);
    if (!task->tid || sample->time_ns < task->named_ns)
        return;
    task->named_ns = sample->time_ns;
    uint32_t name = dictionary_thread(dictionary, sample->thread)->name;
    if (name)
        task->name = dictionary_string(dictionary, name);
}

/* Returns the tasks that have samples. Sets `task_of_thread` to the task's index plus one, for each
 * thread with samples. */
static GArray *find_tasks(const struct view *view, const struct process_tree *process_tree,
                          enum track_kind kind, uint32_t *task_of_thread)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    bool of_threads =
        kind == TRACK_THREAD || (kind == TRACK_GROUP && grouping_needs_threads(view->filters->by));
    GArray *tasks = g_array_new(FALSE, FALSE, sizeof(struct task));
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (struct sample_cursor at = {0}; view_next_sample(view, &at);) {
        struct sample sample = at.sample;
        uint32_t *number = &task_of_thread[sample.thread];
        if (!*number) {
            const struct thread_entry *thread = dictionary_thread(dictionary, sample.thread);
            const struct process *process = process_tree_find(process_tree, thread->process);
            struct task task = {
                .process = process,
                .tid = of_threads ? thread->tid : 0,
                .group = kind == TRACK_GROUP ? view_thread_group(view, sample.thread) : 0,
                .name = process->name,
                .sampled = {sample.time_ns, sample.time_ns},
            };
            *number = GPOINTER_TO_UINT(find_or_add(
                numbers, g_strdup_printf("%u %u %u", process->first_entry, task.tid, task.group),
                GUINT_TO_POINTER(tasks->len + 1)));
            if (*number > tasks->len)
                g_array_append_val(tasks, task);
        }
        add_sample(&g_array_index(tasks, struct task, *number - 1), dictionary, &sample);
    }
    return tasks;
}

static bool has_id(const GArray *ids, uint32_t id)
{
    for (guint i = 0; i < ids->len; i++)
        if (g_array_index(ids, uint32_t, i) == id)
            return true;
    return false;
}

/* Tasks with equal keys share a track. Returns NULL if the task gets its own track. */
static char *make_sharing_key(const struct task *task, const struct view *view, int64_t brief_ns)
{
    const struct process *process = task->process;
    const struct selection *selection = view->filters->selection;
    if (task->tid && has_id(selection->tids, task->tid))
        return NULL;
    int64_t since_ns = MAX(process->start_ns, view->range.since_ns);
    int64_t until_ns =
        process->end_ns ? MIN(process->end_ns, view->range.until_ns) : view->range.until_ns;
    int64_t life_ns = process->is_pool ? 0 : MAX(until_ns - since_ns, 0);
    if (life_ns < brief_ns && !has_id(selection->pids, process->pid))
        return g_strdup_printf("%p %p %s", process->container, process->name, task->name);
    /* There are no events for the start and end of a thread, so its lifetime is estimated from its
     * samples. */
    if (task->tid && task->tid != process->pid &&
        task->sampled.until_ns - task->sampled.since_ns < brief_ns)
        return g_strdup_printf("in %u %s", process->first_entry, task->name);
    return NULL;
}

static void add_task(struct track *track, const struct task *task)
{
    bool is_first = !track->count;
    track->count += MIN(MAX(task->process->count, 1), UINT32_MAX - track->count);
    track->has_pool |= task->process->is_pool;
    if (is_first) {
        track->process = task->process->is_pool ? NULL : task->process;
        track->label = task->process->label;
        track->container = task->process->container;
        track->tid = task->tid;
        track->start_ns = task->process->start_ns;
        return;
    }
    track->process = track->process == task->process ? track->process : NULL;
    /* Dictionary strings are interned, so equal ones have one address. */
    track->label = track->label == task->process->label ? track->label : track->name;
    track->container = track->container == task->process->container ? track->container : NULL;
    track->tid = 0;
    track->start_ns = MIN(track->start_ns, task->process->start_ns);
}

struct track_plan *track_plan_new(const struct view *view, const struct process_tree *process_tree,
                                  enum track_kind kind, int64_t brief_ns)
{
    uint32_t thread_count = dictionary_count(view->profile->dictionary, ENTRY_THREAD);
    uint32_t *numbers = g_new0(uint32_t, (size_t)thread_count + 1);
    g_autoptr(GArray) tasks = find_tasks(view, process_tree, kind, numbers);
    g_autoptr(GHashTable) shared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *tracks = g_ptr_array_new_with_free_func(track_free);
    for (guint i = 0; i < tasks->len; i++) {
        struct task *task = &g_array_index(tasks, struct task, i);
        bool is_group = kind == TRACK_GROUP;
        char *key =
            is_group ? g_strdup_printf("%u", task->group) : make_sharing_key(task, view, brief_ns);
        if (is_group)
            task->name = task->group ? dictionary_string(view->profile->dictionary, task->group)
                                     : "[unknown]";
        task->track = tracks->len + 1;
        if (key)
            task->track = GPOINTER_TO_UINT(find_or_add(shared, key, GUINT_TO_POINTER(task->track)));
        if (task->track > tracks->len)
            g_ptr_array_add(tracks, track_new(task->name));
        add_task(tracks->pdata[task->track - 1], task);
    }
    for (uint32_t thread = 0; thread <= thread_count; thread++)
        if (numbers[thread])
            numbers[thread] = g_array_index(tasks, struct task, numbers[thread] - 1).track;

    struct track_plan *plan = g_new(struct track_plan, 1);
    *plan = (struct track_plan){tracks, numbers};
    return plan;
}

void track_plan_free(struct track_plan *plan)
{
    if (!plan)
        return;
    g_clear_pointer(&plan->tracks, g_ptr_array_unref);
    g_free(plan->track_of_thread);
    g_free(plan);
}
