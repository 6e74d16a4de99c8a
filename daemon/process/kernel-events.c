/* Applies sideband events and samples to the process table. */
#include "daemon/process/moved-code.h"
#include "daemon/process/process-table-private.h"

/* Without BPF: how often the owner of a process is read again while the process is sampled. */
#define OWNER_READ_INTERVAL_NS (250 * NS_PER_MS)

static struct process_change apply_fork(struct process_table *table,
                                        const struct kernel_event *fork)
{
    recover_if_stale(table, fork->parent.pid, fork->time_ns);
    struct process *parent = process_table_find_parent(table, fork->parent.pid);
    const char *name = parent ? process_thread_name(parent, fork->parent.tid) : "";
    if (fork->pid != fork->tid || fork->pid == fork->parent.pid) {
        if (parent)
            process_set_thread(parent, fork->tid, name);
        return (struct process_change){0};
    }

    struct process *child = process_table_insert(
        table, parent ? process_fork(parent, &table->modules, fork->pid, name, fork->time_ns)
                      : process_new(identity_new(fork->pid, fork->time_ns, name, NULL)));
    /* The parent is outside the daemon's PID namespace, so no event reported its mappings. */
    if (!parent) {
        recover_threads_and_mappings(table, child, fork->time_ns);
        labels_recover(table, child);
    }
    if (!table->has_bpf)
        recover_owner(table, child, fork->time_ns);
    return (struct process_change){EVENT_START, child, NULL};
}

static void apply_task(struct process_table *table, struct process *process,
                       const struct kernel_event *event)
{
    const struct capture_task *task = event->task;
    if (!process->identity->name[0])
        g_strlcpy(process->identity->name, task->process_name, CAPTURE_NAME_BYTES);
    const struct process_source *source = &table->source;
    GRefString *cgroup = source->find_cgroup(source->context, CGROUP_V2, task->cgroup_id);
    uint64_t v1_id = task->place.v1_cgroup_id;
    GRefString *v1_cgroup = v1_id ? source->find_cgroup(source->context, CGROUP_V1, v1_id) : NULL;
    containers_place(table, process, task, cgroup, v1_cgroup, event->time_ns);
    process_set_owner(process, task, cgroup, event->time_ns);
}

static struct process_change apply_mapping(struct process_table *table, struct process *process,
                                           const struct kernel_event *mapping)
{
    recover_from_too_many_mappings(table, process);
    /* The kernel reports an exit when a process execs a setuid program, although it lives on. */
    if (process->exit_ns)
        process_set_thread(process, mapping->tid, process->identity->name);
    if (!table->has_bpf && !process->owner_read_ns)
        recover_owner(table, process, mapping->time_ns);
    labels_note_mapping(table, process);
    if (!process->watched)
        return (struct process_change){0};
    struct mapping added = process_describe_mapping(process, &table->modules, mapping);
    const struct mapping *file = moved_code_note_replacement(process->mappings, &added);
    if (file)
        process_guess_moved_code(process, &added, mapping->mapping.path, file);
    process_guess_copied_code(process, &added, process->mappings);
    mapping_table_add(&process->mappings, added);
    process_table_charge(table, process);
    return (struct process_change){EVENT_LOAD, process, added.module};
}

struct process_change process_table_apply(struct process_table *table,
                                          const struct kernel_event *sideband)
{
    if (sideband->kind == KERNEL_EVENT_FORK)
        return apply_fork(table, sideband);
    recover_if_stale(table, sideband->pid, sideband->time_ns);
    struct process *process = process_table_find(table, sideband->pid);
    if (!process)
        return (struct process_change){0};

    switch (sideband->kind) {
    case KERNEL_EVENT_EXEC:
        process_exec(process, sideband->name, sideband->time_ns);
        labels_note_exec(table, process);
        return (struct process_change){EVENT_EXEC, process, NULL};
    case KERNEL_EVENT_MAPPING:
        return apply_mapping(table, process, sideband);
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
        if (is_same_process(process, (int64_t)sideband->task->start_ns)) {
            apply_task(table, process, sideband);
            labels_note_task(table, process, sideband);
            /* A known exec id is kept, so that the next sample notices an exec that was missed. */
            if (process->exec_id == EXEC_ID_UNKNOWN)
                process->exec_id = sideband->task->exec_id;
        }
        break;
    default:
        break;
    }
    return (struct process_change){0};
}

/* True if the sample shows that a fork or an exec was missed. */
static bool contradicts(const struct process *process, const struct kernel_event *sample)
{
    const struct capture_task *task = sample->task;
    return task && ((sample->pid && !is_same_process(process, (int64_t)task->start_ns)) ||
                    (sample->sample.user && process->exec_id != EXEC_ID_UNKNOWN &&
                     process->exec_id != task->exec_id));
}

struct process *process_table_sampled(struct process_table *table,
                                      const struct kernel_event *sample)
{
    struct process *process = process_table_find(table, sample->pid);
    if (!process || contradicts(process, sample)) {
        process = recover_sampled_process(table, sample);
    } else if (process->recovered_gap != table->latest_gap.number) {
        recover_if_stale(table, sample->pid, sample->time_ns);
        process = process_table_find(table, sample->pid);
    }

    recover_unknown_code(table, process, sample);
    labels_note_sample(table, process, sample);
    process->sampled_ns = sample->time_ns;
    /* The pipeline adds libraries to a process when it is sampled, so they are charged here. */
    if (process->library_bytes > process->charged_bytes)
        process_table_charge(table, process);
    const struct capture_task *task = sample->task;
    if (!task) {
        if (sample->time_ns > process->owner_read_ns + OWNER_READ_INTERVAL_NS)
            recover_owner(table, process, sample->time_ns);
        return process;
    }
    apply_task(table, process, sample);
    bool in_program = sample->sample.user;
    if (in_program)
        process->exec_id = task->exec_id;
    /* An exec changes the name before the exec is reported. So the sample's name is used only if
     * the sample has a user stack, or is of a kernel thread (`exec_id` 0). */
    if (sample->pid && (in_program || task->exec_id == 0))
        process_rename(process, task->process_name, sample->time_ns);
    return process;
}
