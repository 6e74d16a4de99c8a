#include "daemon/process/process-table.h"

#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "daemon/os/cgroup-paths.h"
#include "daemon/os/procfs.h"

/* /proc rounds a start down to 10 ms, so the task's own may be later by that much. */
#define START_TOLERANCE_NS (20 * NS_PER_MS)
/* Samples go on after the exit record, while the process's memory is freed. */
#define EXIT_GRACE_NS (2 * NS_PER_S)
#define OWNER_CHECK_INTERVAL_NS (250 * NS_PER_MS)
/* A process that keeps running unknown code has its mappings read a twentieth of the time. */
#define LISTING_PAUSE_FACTOR 20
#define LISTING_PAUSE_MIN_NS (50 * NS_PER_MS)
#define LISTING_PAUSE_MAX_NS (5 * NS_PER_S)

/* For the mappings and libraries of all processes. */
#define MAX_BYTES (48u << 20)

struct process_table {
    GHashTable *by_pid;
    struct user_totals totals;
    struct module_factory modules;
    struct cgroup_paths *cgroups;
    struct maps_reader *maps;
    bool watch_all;
    bool has_bpf;
};

struct process_table *process_table_new(struct blocking_pool *pool, struct module_factory modules,
                                        bool watch_all, bool has_bpf)
{
    struct process_table *table = g_new(struct process_table, 1);
    *table = (struct process_table){
        .by_pid = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)process_free),
        .modules = modules,
        .cgroups = cgroup_paths_new(),
        .maps = maps_reader_new(pool),
        .watch_all = watch_all,
        .has_bpf = has_bpf,
    };
    user_totals_init(&table->totals);
    return table;
}

void process_table_free(struct process_table *table)
{
    g_hash_table_unref(table->by_pid);
    user_totals_clear(&table->totals);
    cgroup_paths_free(table->cgroups);
    maps_reader_free(table->maps);
    g_free(table);
}

struct process *process_table_find(const struct process_table *table, uint32_t pid)
{
    return g_hash_table_lookup(table->by_pid, GUINT_TO_POINTER(pid));
}

GPtrArray *process_table_list(const struct process_table *table)
{
    GPtrArray *list = g_ptr_array_sized_new(g_hash_table_size(table->by_pid));
    GHashTableIter each;
    g_hash_table_iter_init(&each, table->by_pid);
    for (void *process; g_hash_table_iter_next(&each, NULL, &process);)
        g_ptr_array_add(list, process);
    return list;
}

static struct process *insert(struct process_table *table, struct process *process)
{
    process->watched |= table->watch_all;
    g_hash_table_insert(table->by_pid, GUINT_TO_POINTER(process->identity->pid), process);
    return process;
}

/* The kernel takes a task's start before the fork is reported, never after. */
static bool is_same_process(const struct process *process, const struct capture_task *task)
{
    return process && (int64_t)task->start_ns < process->identity->start_ns + START_TOLERANCE_NS;
}

static void presume_dead(struct process *process, int64_t now_ns)
{
    if (!process->exit_ns)
        process->exit_ns = now_ns;
}

void process_table_listen(struct process_table *table, maps_listed *listed, void *context)
{
    maps_reader_listen(table->maps, listed, context);
}

static void ask_for_mappings(struct process_table *table, struct process *process, uint32_t tid)
{
    maps_reader_ask(table->maps, process->identity->pid, tid, process->identity->uid,
                    mapping_table_add_base(&process->mappings));
}

/* Then /proc may tell of a later mapping than the one that a waiting sample ran in. */
static bool is_recorded(const struct process *process, const struct captured_mapping *listed)
{
    const struct mapping *known = mapping_table_find(process->mappings, listed->start);
    return known && known->end >= listed->end;
}

static struct mapping_table *listed_mappings(struct process_table *table, struct process *process,
                                             const struct maps_listing *listing)
{
    struct mapping_table *content = mapping_table_new();
    struct kernel_event seen = {
        .kind = KERNEL_EVENT_MAPPING, .pid = listing->pid, .tid = listing->tid};
    for (size_t i = listing->mappings ? listing->mappings->len : 0; i-- > 0;) {
        seen.mapping = g_array_index(listing->mappings, struct captured_mapping, i);
        if (!is_recorded(process, &seen.mapping))
            mapping_table_add(&content, process_describe_mapping(process, &table->modules, &seen));
    }
    return content;
}

/* Without room, its mappings are forgotten: its stacks end early until /proc is read again. */
static void charge(struct process_table *table, struct process *process)
{
    size_t before = process->charged_bytes;
    process_charge(process, &table->totals);
    if (process->charged_bytes <= before ||
        user_totals_has_room(&table->totals, process->charged_uid, MAX_BYTES))
        return;
    process_forget_mappings(process);
    process_forget_libraries(process);
    process->maps_read_failed = true;
    process_charge(process, &table->totals);
}

static void take_listing(struct process_table *table, const struct maps_listing *listing)
{
    struct process *process = process_table_find(table, listing->pid);
    /* After an exec, or under a PID that was used again, it may be of another program. */
    if (!process || mapping_table_base(process->mappings) != listing->table) {
        mapping_table_fill_base(listing->table, mapping_table_new());
        return;
    }
    mapping_table_fill_base(listing->table, listed_mappings(table, process, listing));
    mapping_table_merge_base(&process->mappings);
    process->mappings_version++;
    process->maps_read_failed = !listing->mappings || !listing->mappings->len;
    charge(table, process);
    int64_t pause_ns = LISTING_PAUSE_FACTOR * (clock_boot_ns() - listing->asked_ns);
    if (process->next_maps_read_ns)
        process->next_maps_read_ns += CLAMP(pause_ns, LISTING_PAUSE_MIN_NS, LISTING_PAUSE_MAX_NS);
}

void process_table_apply_reads(struct process_table *table)
{
    for (struct maps_listing *listing; (listing = maps_reader_take(table->maps));) {
        take_listing(table, listing);
        maps_listing_free(listing);
    }
}

static void read_threads_and_mappings(struct process_table *table, struct process *process,
                                      int64_t now_ns)
{
    uint32_t pid = process->identity->pid;
    g_autoptr(GArray) threads = proc_read_threads(pid);
    g_hash_table_remove_all(process->threads);
    if (!threads->len) {
        presume_dead(process, now_ns);
        return;
    }
    const struct proc_thread *live = (const void *)threads->data;
    for (size_t i = 0; i < threads->len; i++)
        process_set_thread(process, live[i].tid, live[i].name);
    process_forget_mappings(process);
    if (process->watched)
        ask_for_mappings(table, process, live[0].tid);
}

static bool is_alive(const void *table, const struct identity *identity)
{
    const struct process *process = process_table_find(table, identity->pid);
    return process && process->identity->start_ns == identity->start_ns && !process->exit_ns;
}

/* With room in its line for a child. */
static struct process *find_parent(struct process_table *table, uint32_t pid)
{
    struct process *parent = pid ? process_table_find(table, pid) : NULL;
    if (parent && parent->identity->depth >= ANCESTRY_MAX_DEPTH) {
        struct identity *before = parent->identity;
        parent->identity = identity_shorten_ancestry(before, is_alive, table);
        identity_unref(before);
    }
    return parent;
}

static struct process *adopt(struct process_table *table, const struct proc_process *found,
                             int64_t now_ns)
{
    const struct capture_task *task = &found->task;
    struct process *process = process_table_find(table, task->pid);
    /* Without its start, we go by the PID alone. With BPF, the next sample checks that. */
    if (found->has_start ? !is_same_process(process, task) : !process || process->exit_ns) {
        struct process *parent = find_parent(table, found->parent_pid);
        process = process_new(identity_new(task->pid, (int64_t)task->start_ns, task->process_name,
                                           parent ? parent->identity : NULL));
        process->watched = parent && parent->watched;
        insert(table, process);
    }
    process_rename(process, task->process_name, now_ns);
    process_set_owner(process, task, found->cgroup, now_ns);
    read_threads_and_mappings(table, process, now_ns);
    return process;
}

static int compare_starts(const void *left, const void *right)
{
    const struct capture_task *a = &((const struct proc_process *)left)->task;
    const struct capture_task *b = &((const struct proc_process *)right)->task;
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns ? -1 : 1;
    return (a->pid > b->pid) - (a->pid < b->pid);
}

void process_table_scan(struct process_table *table, int64_t now_ns)
{
    g_autoptr(GArray) pids = proc_list();
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct proc_process));
    g_array_set_clear_func(found, (GDestroyNotify)proc_process_clear);
    for (size_t i = 0; i < pids->len; i++) {
        struct proc_process process;
        if (proc_read_process(g_array_index(pids, uint32_t, i), &process))
            g_array_append_val(found, process);
    }

    g_array_sort(found, compare_starts); /* parents first */
    g_autoptr(GHashTable) living = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < found->len; i++)
        g_hash_table_add(living,
                         adopt(table, &g_array_index(found, struct proc_process, i), now_ns));

    g_autoptr(GPtrArray) known = process_table_list(table);
    for (size_t i = 0; i < known->len; i++)
        if (!g_hash_table_contains(living, known->pdata[i]))
            presume_dead(known->pdata[i], now_ns);
}

void process_table_watch(struct process_table *table, struct process *process)
{
    if (process->watched || process->exit_ns)
        return;
    process->watched = true;
    read_threads_and_mappings(table, process, clock_boot_ns());
}

/* /proc tells of now, not of `time_ns`: believe it only of the same program in the same process. */
static void check_owner(struct process *process, int64_t time_ns)
{
    struct proc_process found;
    process->checked_ns = clock_boot_ns();
    if (!proc_read_process(process->identity->pid, &found))
        return;
    if (found.has_start && is_same_process(process, &found.task) &&
        strcmp(found.task.process_name, process->identity->name) == 0)
        process_set_owner(process, &found.task, found.cgroup, time_ns);
    proc_process_clear(&found);
}

static struct process_change apply_fork(struct process_table *table,
                                        const struct kernel_event *fork)
{
    struct process *parent = find_parent(table, fork->parent.pid);
    const char *name = parent ? process_thread_name(parent, fork->parent.tid) : "";
    if (fork->pid != fork->tid || fork->pid == fork->parent.pid) {
        if (parent)
            process_set_thread(parent, fork->tid, name);
        return (struct process_change){0};
    }

    struct process *child = NULL;
    if (parent) {
        child =
            insert(table, process_fork(parent, &table->modules, fork->pid, name, fork->time_ns));
    } else {
        /* It has come from outside our namespace, with mappings that we never saw. */
        child = insert(table, process_new(identity_new(fork->pid, fork->time_ns, name, NULL)));
        read_threads_and_mappings(table, child, fork->time_ns);
    }
    if (!table->has_bpf)
        check_owner(child, fork->time_ns);
    return (struct process_change){EVENT_START, child, NULL};
}

static void apply_task(struct process_table *table, struct process *process,
                       const struct kernel_event *event)
{
    const struct capture_task *task = event->task;
    if (!process->identity->name[0])
        g_strlcpy(process->identity->name, task->process_name, CAPTURE_NAME_BYTES);
    process_set_owner(process, task, cgroup_paths_find(table->cgroups, task->cgroup_id),
                      event->time_ns);
}

static size_t mapping_count(const struct process *process)
{
    size_t count = 0;
    mapping_table_all(process->mappings, &count);
    return count;
}

/* No record tells of an unmapping, so only /proc can say which are left. */
static void bound_mappings(struct process_table *table, struct process *process, int64_t now_ns)
{
    if (mapping_count(process) < PROCESS_MAPPINGS_MAX)
        return;
    process_forget_mappings(process);
    read_threads_and_mappings(table, process, now_ns);
}

static struct process_change apply_load(struct process_table *table, struct process *process,
                                        const struct kernel_event *mapping)
{
    bound_mappings(table, process, mapping->time_ns);
    /* The kernel reports an exit when a process execs a setuid program, which then lives on. */
    if (process->exit_ns)
        process_set_thread(process, mapping->tid, process->identity->name);
    if (!table->has_bpf && !process->checked_ns)
        check_owner(process, mapping->time_ns);
    if (!process->watched)
        return (struct process_change){0};
    struct mapping added = process_describe_mapping(process, &table->modules, mapping);
    mapping_table_add(&process->mappings, added);
    charge(table, process);
    return (struct process_change){EVENT_LOAD, process, added.module};
}

struct process_change process_table_apply(struct process_table *table,
                                          const struct kernel_event *sideband)
{
    if (sideband->kind == KERNEL_EVENT_FORK)
        return apply_fork(table, sideband);
    struct process *process = process_table_find(table, sideband->pid);
    if (!process)
        return (struct process_change){0};

    switch (sideband->kind) {
    case KERNEL_EVENT_EXEC:
        process_exec(process, sideband->name, sideband->time_ns);
        return (struct process_change){EVENT_EXEC, process, NULL};
    case KERNEL_EVENT_MAPPING:
        return apply_load(table, process, sideband);
    case KERNEL_EVENT_EXIT:
        if (!g_hash_table_remove(process->threads, GUINT_TO_POINTER(sideband->tid)) ||
            g_hash_table_size(process->threads))
            break;
        process->exit_ns = sideband->time_ns;
        return (struct process_change){EVENT_EXIT, process, NULL};
    case KERNEL_EVENT_RENAME:
        if (g_hash_table_contains(process->threads, GUINT_TO_POINTER(sideband->tid)))
            process_set_thread(process, sideband->tid, sideband->name);
        if (sideband->tid == sideband->pid)
            process_rename(process, sideband->name, sideband->time_ns);
        break;
    case KERNEL_EVENT_TASK:
        if (is_same_process(process, sideband->task)) {
            apply_task(table, process, sideband);
            /* If it differs we have missed an exec, which the next sample must notice. */
            if (process->exec_id == EXEC_ID_UNKNOWN)
                process->exec_id = sideband->task->exec_id;
        }
        break;
    default:
        break;
    }
    return (struct process_change){0};
}

/* We have missed its fork or exec. If it has moved on since, it has no mappings. */
static struct process *recover(struct process_table *table, const struct kernel_event *sample)
{
    const struct capture_task *task = sample->task;
    struct proc_process found;
    struct process *process = NULL;
    if (sample->pid && proc_read_process(sample->pid, &found)) {
        if (task && !found.has_start) {
            found.task.start_ns = task->start_ns;
            found.has_start = true;
        }
        if (!task || (llabs((int64_t)(found.task.start_ns - task->start_ns)) < START_TOLERANCE_NS &&
                      strcmp(found.task.process_name, task->process_name) == 0))
            process = adopt(table, &found, sample->time_ns);
        proc_process_clear(&found);
    }
    if (process)
        return process;

    process = process_table_find(table, sample->pid);
    if (process && task && is_same_process(process, task)) {
        process_forget_mappings(process);
        return process;
    }
    /* The idle tasks, which are sampled when they handle softirqs, all have PID 0. */
    const char *name = !sample->pid ? "swapper" : task ? task->process_name : "[unknown]";
    int64_t start_ns = !sample->pid ? 0 : task ? (int64_t)task->start_ns : sample->time_ns;
    process = insert(table, process_new(identity_new(sample->pid, start_ns, name, NULL)));
    process->exit_ns = sample->pid ? sample->time_ns : 0;
    return process;
}

/* No record tells of code that mremap has moved. Inside the kernel, the registers may be those of
 * the program before an exec. */
static bool runs_unknown_code(const struct process *process, const struct captured_sample *sample)
{
    if (!sample->user || process->maps_read_failed)
        return sample->user != NULL;
    return !sample->kernel_frame_count &&
           !mapping_table_find(process->mappings, sample->user->registers[REGISTER_IP]);
}

static void look_for_unknown_code(struct process_table *table, struct process *process,
                                  const struct kernel_event *sample)
{
    if (!mapping_table_merge_base(&process->mappings) ||
        !runs_unknown_code(process, &sample->sample) || !process->watched || process->exit_ns ||
        sample->time_ns < process->next_maps_read_ns)
        return;
    process->next_maps_read_ns = sample->time_ns;
    bound_mappings(table, process, sample->time_ns);
    if (mapping_table_merge_base(&process->mappings))
        ask_for_mappings(table, process, sample->tid);
}

struct process *process_table_sampled(struct process_table *table,
                                      const struct kernel_event *sample)
{
    const struct capture_task *task = sample->task;
    struct process *process = process_table_find(table, sample->pid);
    bool in_program = task && sample->sample.user;
    if (!process || (task && sample->pid && !is_same_process(process, task)) ||
        (in_program && process->exec_id != EXEC_ID_UNKNOWN && process->exec_id != task->exec_id))
        process = recover(table, sample);

    look_for_unknown_code(table, process, sample);
    process->sampled_ns = sample->time_ns;
    /* A process's libraries are listed when it is sampled. */
    if (process->library_bytes > process->charged_bytes)
        charge(table, process);
    if (!task) {
        if (sample->time_ns > process->checked_ns + OWNER_CHECK_INTERVAL_NS)
            check_owner(process, sample->time_ns);
        return process;
    }
    apply_task(table, process, sample);
    if (in_program)
        process->exec_id = task->exec_id;
    /* Kernel threads too, but not inside exec, where the name changes before the record of it. */
    if (sample->pid && (in_program || task->exec_id == 0))
        process_rename(process, task->process_name, sample->time_ns);
    return process;
}

GArray *process_table_sweep(struct process_table *table, int64_t now_ns)
{
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    GHashTableIter each;
    g_hash_table_iter_init(&each, table->by_pid);
    for (struct process *process; g_hash_table_iter_next(&each, NULL, (void **)&process);) {
        if (process->exit_ns &&
            MAX(process->exit_ns, process->sampled_ns) + EXIT_GRACE_NS < now_ns) {
            g_array_append_val(pids, process->identity->pid);
            g_hash_table_iter_remove(&each);
        }
    }
    return pids;
}
