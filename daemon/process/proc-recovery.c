/*
 * Reads from /proc what the kernel's events did not report.
 *
 * After a gap in the sideband records, every process is stale until it has been read again. A scan
 * of all of /proc runs in the background, and its snapshots are old by the time they arrive. So
 * when an event comes for a stale process, that process is read at once. The scan updates only the
 * processes that are still stale, because they have had no event that its snapshot could undo.
 */
#include <string.h>

#include "daemon/process/process-table-private.h"

/* Rate limit for a process that keeps running unknown code: after a read of its mappings, the next
 * one waits this many times as long as the read took. */
#define MAPS_PAUSE_FACTOR 20
#define MAPS_PAUSE_MIN_NS (50 * NS_PER_MS)
#define MAPS_PAUSE_MAX_NS (5 * NS_PER_S)

G_STATIC_ASSERT(PROCFS_NESTED_MAX == CAPTURE_NESTED_MAX);
G_STATIC_ASSERT(PROCFS_HOST_NAME_BYTES <= CAPTURE_HOST_NAME_BYTES);
G_STATIC_ASSERT(PROCFS_NAME_BYTES == CAPTURE_NAME_BYTES);

static void request_mappings(struct process_table *table, struct process *process, uint32_t tid)
{
    const struct identity *identity = process->identity;
    struct process_query query = {identity->pid, tid, identity->uid,
                                  identity->start_ns + START_TOLERANCE_NS};
    maps_requests_add(table->maps, query, mapping_table_add_base(&process->mappings));
}

/* Returns a live thread's id, because /proc shows no mappings for a main thread that has exited. */
static uint32_t live_thread(const struct process *process)
{
    void *tid = GUINT_TO_POINTER(process->identity->pid);
    GHashTableIter each;
    g_hash_table_iter_init(&each, process->threads);
    if (!g_hash_table_contains(process->threads, tid))
        g_hash_table_iter_next(&each, &tid, NULL);
    return GPOINTER_TO_UINT(tid);
}

static void reload_mappings(struct process_table *table, struct process *process)
{
    process_forget_mappings(process);
    if (process->watched)
        request_mappings(table, process, live_thread(process));
}

void process_table_watch(struct process_table *table, struct process *process)
{
    if (process->watched || process->exit_ns)
        return;
    process->watched = true;
    reload_mappings(table, process);
}

void recover_from_too_many_mappings(struct process_table *table, struct process *process)
{
    size_t count = 0;
    mapping_table_all(process->mappings, &count);
    if (count >= PROCESS_MAPPINGS_MAX)
        reload_mappings(table, process);
}

/* True if the sample ran outside all known mappings, as in code that mremap() has moved, or if
 * `lacks_mappings` is set. The address of a sample in the kernel is not checked, because during an
 * exec the registers may still be those of the old program. */
static bool runs_unknown_code(const struct process *process, const struct captured_sample *sample)
{
    if (!sample->user || process->lacks_mappings)
        return sample->user != NULL;
    return !sample->kernel_frame_count &&
           !mapping_table_find(process->mappings, sample->user->registers[REGISTER_IP]);
}

void recover_unknown_code(struct process_table *table, struct process *process,
                          const struct kernel_event *sample)
{
    if (!mapping_table_merge_base(&process->mappings) ||
        !runs_unknown_code(process, &sample->sample) || !process->watched || process->exit_ns ||
        sample->time_ns < process->next_maps_read_ns)
        return;
    process->next_maps_read_ns = sample->time_ns;
    recover_from_too_many_mappings(table, process);
    if (mapping_table_merge_base(&process->mappings))
        request_mappings(table, process, sample->tid);
}

static struct mapping describe(struct process_table *table, struct process *process,
                               const struct maps_request *request,
                               const struct procfs_mapping *read)
{
    struct kernel_event event = {
        .kind = KERNEL_EVENT_MAPPING,
        .pid = request->query.pid,
        .tid = request->query.tid,
        .mapping = {read->path, read->start, read->end, read->offset, read->device, read->inode,
                    .is_shared = read->is_shared},
    };
    return process_describe_mapping(process, &table->modules, &event);
}

static struct mapping_table *build_base_table(struct process_table *table, struct process *process,
                                              const struct maps_request *request)
{
    struct mapping_table *content = mapping_table_new();
    for (size_t i = request->mappings ? request->mappings->len : 0; i-- > 0;) {
        const struct procfs_mapping *read =
            &g_array_index(request->mappings, struct procfs_mapping, i);
        /* Skips a mapping that an event has reported. It may be newer than a pending sample, which
         * must not find it in the base table. */
        const struct mapping *reported = mapping_table_find(process->mappings, read->start);
        if (reported && reported->end >= read->end)
            continue;
        struct mapping mapping = describe(table, process, request, read);
        if (read->neighbour) {
            struct mapping file = describe(table, process, request, read->neighbour);
            file.is_offset_estimated = true;
            if (file.is_file)
                process_guess_moved_code(process, &mapping, read->path, &file);
            module_unref(file.module);
        }
        mapping_table_add(&content, mapping);
    }
    size_t count;
    struct mapping *all = (struct mapping *)mapping_table_all(content, &count);
    for (size_t i = 0; i < count; i++)
        process_guess_copied_code(process, &all[i], content);
    return content;
}

static void apply_maps(struct process_table *table, const struct maps_request *request)
{
    struct process *process = process_table_find(table, request->query.pid);
    /* After an exec, or if the PID was reused, the mappings may be those of another program. */
    if (!process || mapping_table_base(process->mappings) != request->base) {
        mapping_table_fill_base(request->base, mapping_table_new());
        return;
    }
    mapping_table_fill_base(request->base, build_base_table(table, process, request));
    mapping_table_merge_base(&process->mappings);
    process->mappings_version++;
    process->lacks_mappings = !request->mappings || !request->mappings->len;
    process_table_charge(table, process);
    int64_t pause_ns = MAPS_PAUSE_FACTOR * (clock_boot_ns() - request->asked_ns);
    if (process->next_maps_read_ns)
        process->next_maps_read_ns += CLAMP(pause_ns, MAPS_PAUSE_MIN_NS, MAPS_PAUSE_MAX_NS);
}

static bool read_snapshot(const struct process_table *table, uint32_t pid,
                          enum snapshot_parts parts, struct process_snapshot *snapshot)
{
    return table->source.read(table->source.context, pid, parts, snapshot);
}

/* Converts a snapshot to the form that BPF reports. An unknown start time becomes the present. */
static struct capture_task task_of(const struct process_snapshot *snapshot)
{
    static const enum capture_dumpable dumpable[] = {
        [PROCFS_NOT_DUMPABLE] = CAPTURE_NOT_DUMPABLE,
        [PROCFS_DUMPABLE] = CAPTURE_DUMPABLE,
        [PROCFS_DUMPABLE_UNKNOWN] = CAPTURE_DUMPABLE_UNKNOWN,
    };
    const struct procfs_status *status = &snapshot->status;
    struct capture_task task = {
        .start_ns = snapshot->has_origin ? snapshot->origin.start_ns : clock_boot_ns(),
        .pid = status->pid,
        .uid = status->effective_uid,
        .dumpable = dumpable[snapshot->dumpable],
        .place.uts_namespace = snapshot->host.uts_namespace,
    };
    memcpy(task.place.host_name, snapshot->host.name, sizeof snapshot->host.name);
    memcpy(task.process_name, status->name, sizeof task.process_name);
    for (size_t i = 0; i < CAPTURE_NESTED_MAX; i++)
        task.nested[i] = (struct capture_nested){.pid_namespace = snapshot->origin.namespaces[i],
                                                 .pid = status->nested_pids[i]};
    return task;
}

static void set_owner(struct process_table *table, struct process *process,
                      const struct capture_task *task, const struct process_snapshot *snapshot,
                      int64_t time_ns)
{
    char *const *paths = snapshot->cgroups;
    g_autoptr(GRefString) v2 = paths[CGROUP_V2] ? g_ref_string_new_intern(paths[CGROUP_V2]) : NULL;
    g_autoptr(GRefString) v1 = paths[CGROUP_V1] ? g_ref_string_new_intern(paths[CGROUP_V1]) : NULL;
    containers_place(table, process, task, v2, v1, time_ns);
    process_set_owner(process, task, v2, time_ns);
}

static void presume_dead(struct process *process, int64_t time_ns)
{
    if (!process->exit_ns)
        process->exit_ns = time_ns;
}

/* Replaces the process's threads, and reloads its mappings. If `threads` is empty, the process has
 * exited. It then keeps its old threads and mappings, for the events still to be applied. */
static void set_threads(struct process_table *table, struct process *process, const GArray *threads,
                        int64_t time_ns)
{
    if (!threads || !threads->len) {
        presume_dead(process, time_ns);
        return;
    }
    g_hash_table_remove_all(process->threads);
    for (size_t i = 0; i < threads->len; i++) {
        const struct procfs_thread *thread = &g_array_index(threads, struct procfs_thread, i);
        process_set_thread(process, thread->tid, thread->name);
    }
    reload_mappings(table, process);
}

void recover_threads_and_mappings(struct process_table *table, struct process *process,
                                  int64_t time_ns)
{
    scoped_snapshot snapshot = {0};
    read_snapshot(table, process->identity->pid, SNAPSHOT_THREADS, &snapshot);
    set_threads(table, process, snapshot.threads, time_ns);
}

/* Updates `process`, or creates the process if that is NULL. `task` gives the name and the owner,
 * and `snapshot` gives the rest. */
static struct process *update_process(struct process_table *table, struct process *process,
                                      const struct capture_task *task,
                                      const struct process_snapshot *snapshot, int64_t time_ns)
{
    if (!process) {
        struct process *parent = process_table_find_parent(table, snapshot->status.parent_pid);
        process = process_new(identity_new(task->pid, (int64_t)task->start_ns, task->process_name,
                                           parent ? parent->identity : NULL));
        process->watched = parent && parent->watched;
        process_table_insert(table, process);
    }
    process->recovered_gap = table->latest_gap.number;
    /* A new name suggests a missed exec. With BPF, the next sample shows any other. */
    if (strcmp(process->identity->name, task->process_name) != 0)
        process_forget_label(process, time_ns);
    process_rename(process, task->process_name, time_ns);
    set_owner(table, process, task, snapshot, time_ns);
    set_threads(table, process, snapshot->threads, time_ns);
    if (snapshot->status.has_memory)
        labels_recover(table, process);
    return process;
}

static struct process *apply_snapshot(struct process_table *table,
                                      const struct process_snapshot *snapshot, int64_t time_ns)
{
    struct capture_task task = task_of(snapshot);
    struct process *known = process_table_find(table, task.pid);
    /* Without a start time, the PID alone decides. With BPF, the next sample corrects a mistake. */
    bool is_same = snapshot->has_origin ? is_same_process(known, snapshot->origin.start_ns)
                                        : known && !known->exit_ns;
    return update_process(table, is_same ? known : NULL, &task, snapshot, time_ns);
}

void recover_if_stale(struct process_table *table, uint32_t pid, int64_t time_ns)
{
    struct process *process =
        process_table_is_incomplete(table) ? process_table_find(table, pid) : NULL;
    if (!process || process->recovered_gap == table->latest_gap.number)
        return;
    process->recovered_gap = table->latest_gap.number;
    /* With BPF, a reused PID is noticed by the next sample or by the scan. */
    enum snapshot_parts parts = SNAPSHOT_THREADS | (table->has_bpf ? 0 : SNAPSHOT_ORIGIN);
    scoped_snapshot snapshot = {0};
    if (!read_snapshot(table, pid, parts, &snapshot)) {
        presume_dead(process, time_ns);
    } else if (snapshot.has_origin) {
        apply_snapshot(table, &snapshot, time_ns);
    } else {
        struct capture_task task = task_of(&snapshot);
        update_process(table, process, &task, &snapshot, time_ns);
    }
}

struct process *recover_sampled_process(struct process_table *table,
                                        const struct kernel_event *sample)
{
    const struct capture_task *task = sample->task;
    struct process *known = process_table_find(table, sample->pid);
    if (!task || !is_same_process(known, (int64_t)task->start_ns))
        known = NULL;
    scoped_snapshot snapshot = {0};
    enum snapshot_parts parts = SNAPSHOT_THREADS | (task ? 0 : SNAPSHOT_ORIGIN);
    if (sample->pid && read_snapshot(table, sample->pid, parts, &snapshot)) {
        if (!task)
            return apply_snapshot(table, &snapshot, sample->time_ns);
        if (snapshot.threads->len && strcmp(snapshot.status.name, task->process_name) == 0)
            return update_process(table, known, task, &snapshot, sample->time_ns);
    }

    /* The process has ended or become another program since the sample, so it gets no mappings. */
    if (known) {
        process_forget_mappings(known);
        return known;
    }
    /* The idle tasks, which are sampled when they handle softirqs, all have PID 0. */
    const char *name = !sample->pid ? "swapper" : task ? task->process_name : "[unknown]";
    int64_t start_ns = !sample->pid ? 0 : task ? (int64_t)task->start_ns : sample->time_ns;
    struct process *process =
        process_table_insert(table, process_new(identity_new(sample->pid, start_ns, name, NULL)));
    process->exit_ns = sample->pid ? sample->time_ns : 0;
    return process;
}

void recover_owner(struct process_table *table, struct process *process, int64_t time_ns)
{
    process->owner_read_ns = clock_boot_ns();
    /* /proc describes the present, not `time_ns`. So the owner is used only if the start time and
     * the name still match. Otherwise one user could be shown another's samples. */
    scoped_snapshot snapshot = {0};
    if (!read_snapshot(table, process->identity->pid, SNAPSHOT_ORIGIN, &snapshot) ||
        !snapshot.has_origin || !is_same_process(process, snapshot.origin.start_ns) ||
        strcmp(snapshot.status.name, process->identity->name) != 0)
        return;
    struct capture_task task = task_of(&snapshot);
    set_owner(table, process, &task, &snapshot, time_ns);
}

/* Sorts parents before their children. */
static int compare_starts(const void *left, const void *right)
{
    const struct process_snapshot *a = left;
    const struct process_snapshot *b = right;
    if (a->has_origin != b->has_origin)
        return a->has_origin ? -1 : 1;
    if (a->origin.start_ns != b->origin.start_ns)
        return a->origin.start_ns < b->origin.start_ns ? -1 : 1;
    return (a->status.pid > b->status.pid) - (a->status.pid < b->status.pid);
}

/* Adds a process that only the scan found. Its events were ignored during the scan, so the snapshot
 * `old` may be out of date. Only its `origin` is used, and the rest is read again. */
static void add_missed_process(struct process_table *table, const struct process_snapshot *old,
                               int64_t time_ns)
{
    scoped_snapshot snapshot = {0};
    if (!read_snapshot(table, old->status.pid, SNAPSHOT_THREADS, &snapshot))
        return;
    snapshot.has_origin = old->has_origin;
    snapshot.origin = old->origin;
    snapshot.host = old->host;
    apply_snapshot(table, &snapshot, time_ns);
}

/* `is_fresh` says that no event has been applied since the snapshots were read. */
static void apply_scan(struct process_table *table, GArray *snapshots, struct gap gap,
                       bool is_fresh)
{
    g_array_sort(snapshots, compare_starts);
    for (size_t i = 0; i < snapshots->len; i++) {
        const struct process_snapshot *snapshot =
            &g_array_index(snapshots, struct process_snapshot, i);
        const struct process *known = process_table_find(table, snapshot->status.pid);
        if (is_fresh || (known && known->recovered_gap < gap.number))
            apply_snapshot(table, snapshot, gap.time_ns)->recovered_gap = gap.number;
        else if (!is_same_process(known, snapshot->origin.start_ns))
            add_missed_process(table, snapshot, gap.time_ns);
    }

    g_autoptr(GPtrArray) all = process_table_list(table);
    for (size_t i = 0; i < all->len; i++) {
        struct process *process = all->pdata[i];
        if (process->recovered_gap < gap.number) {
            process->recovered_gap = gap.number;
            presume_dead(process, gap.time_ns);
        }
    }
}

void process_table_scan(struct process_table *table, int64_t now_ns)
{
    table->scan.gap = table->latest_gap = (struct gap){table->latest_gap.number + 1, now_ns};
    g_autoptr(GArray) snapshots = table->source.read_all(table->source.context);
    apply_scan(table, snapshots, table->scan.gap, true);
}

bool process_table_is_incomplete(const struct process_table *table)
{
    return table->scan.is_running || table->scan.gap.number != table->latest_gap.number;
}

static void on_scan_done(struct background_read *read, GArray *snapshots)
{
    struct process_table *table =
        (void *)((char *)read - offsetof(struct process_table, scan.read));
    table->scan.snapshots = snapshots;
    process_table_notify(table);
}

static void start_scan_if_needed(struct process_table *table)
{
    if (table->scan.is_running || !process_table_is_incomplete(table))
        return;
    table->scan =
        (struct scan){.read.done = on_scan_done, .gap = table->latest_gap, .is_running = true};
    table->source.start_read_all(table->source.context, &table->scan.read);
}

void process_table_note_gap(struct process_table *table, int64_t time_ns)
{
    table->latest_gap = (struct gap){table->latest_gap.number + 1, time_ns};
    start_scan_if_needed(table);
}

void process_table_apply_reads(struct process_table *table)
{
    g_autoptr(GArray) snapshots = g_steal_pointer(&table->scan.snapshots);
    if (snapshots) {
        apply_scan(table, snapshots, table->scan.gap, false);
        table->scan.is_running = false;
    }
    labels_apply_reads(table);
    for (struct maps_request *request; (request = maps_requests_take(table->maps));) {
        apply_maps(table, request);
        maps_request_free(request);
    }
}

GArray *process_table_sweep(struct process_table *table, int64_t now_ns)
{
    /* A gap during a scan needs another scan. Starting it here leaves a pause between the two. */
    start_scan_if_needed(table);
    labels_sweep(table, now_ns);
    return process_table_remove_exited(table, now_ns);
}
