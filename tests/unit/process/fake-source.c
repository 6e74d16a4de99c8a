#include "tests/unit/process/fake-source.h"

struct delivery {
    struct background_read *read;
    GArray *result;
};

static const struct fake_process *find(const struct fake_source *fake, uint32_t pid)
{
    return g_hash_table_lookup(fake->processes, GUINT_TO_POINTER(pid));
}

static struct process_snapshot snapshot_of(const struct fake_process *process,
                                           enum snapshot_parts parts)
{
    struct process_snapshot snapshot = {
        .status = {.pid = process->pid,
                   .parent_pid = process->parent_pid,
                   .effective_uid = process->uid},
        .dumpable = PROCFS_DUMPABLE,
        .has_origin = parts & SNAPSHOT_ORIGIN && !process->is_stuck,
    };
    snapshot.origin.start_ns = snapshot.has_origin ? process->start_ns : 0;
    g_strlcpy(snapshot.status.name, process->name, PROCFS_NAME_BYTES);
    if (parts & SNAPSHOT_THREADS) {
        struct procfs_thread thread = {.tid = process->pid};
        g_strlcpy(thread.name, process->name, PROCFS_NAME_BYTES);
        snapshot.threads = g_array_new(FALSE, FALSE, sizeof thread);
        g_array_append_val(snapshot.threads, thread);
    }
    return snapshot;
}

static bool read_one(void *context, uint32_t pid, enum snapshot_parts parts,
                     struct process_snapshot *snapshot)
{
    struct fake_source *fake = context;
    fake->waits += (parts & SNAPSHOT_ORIGIN) != 0;
    const struct fake_process *process = find(fake, pid);
    *snapshot = process ? snapshot_of(process, parts) : (struct process_snapshot){0};
    return process;
}

static GArray *snapshots_of_all(const struct fake_source *fake)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(struct process_snapshot));
    g_array_set_clear_func(all, (GDestroyNotify)process_snapshot_clear);
    g_autoptr(GList) processes = g_hash_table_get_values(fake->processes);
    for (GList *each = processes; each; each = each->next) {
        struct process_snapshot snapshot =
            snapshot_of(each->data, SNAPSHOT_THREADS | SNAPSHOT_ORIGIN);
        g_array_append_val(all, snapshot);
    }
    return all;
}

static GArray *read_all(void *context)
{
    struct fake_source *fake = context;
    fake->waits++;
    return snapshots_of_all(fake);
}

static void deliver_later(struct fake_source *fake, struct background_read *read, GArray *result)
{
    struct delivery delivery = {read, result};
    g_queue_push_tail(&fake->reads, g_memdup2(&delivery, sizeof delivery));
}

static void start_read_all(void *context, struct background_read *read)
{
    deliver_later(context, read, snapshots_of_all(context));
}

static void start_read_maps(void *context, const struct process_query *query,
                            struct background_read *read)
{
    const struct fake_process *process = find(context, query->pid);
    GArray *mappings = g_array_new(FALSE, FALSE, sizeof(struct procfs_mapping));
    if (process && process->start_ns < query->started_before_ns) {
        struct procfs_mapping mapping = {process->code, process->code + 4096, .path = ""};
        g_array_append_val(mappings, mapping);
    }
    deliver_later(context, read, mappings);
}

static void start_read_label(void *context, const struct process_query *query,
                             struct background_read *read)
{
    const struct fake_process *process = find(context, query->pid);
    GArray *labels = g_array_new(FALSE, FALSE, sizeof(struct procfs_label));
    if (process && process->start_ns < query->started_before_ns)
        g_array_append_val(labels, process->label);
    struct delivery delivery = {read, labels};
    g_queue_push_tail(&((struct fake_source *)context)->label_reads,
                      g_memdup2(&delivery, sizeof delivery));
}

static GRefString *find_cgroup(void *, enum cgroup_version, uint64_t)
{
    return NULL;
}

static void delivery_free(void *delivery)
{
    g_array_unref(((struct delivery *)delivery)->result);
    g_free(delivery);
}

static void clear(void *context)
{
    struct fake_source *fake = context;
    g_hash_table_unref(fake->processes);
    g_queue_clear_full(&fake->reads, delivery_free);
    g_queue_clear_full(&fake->label_reads, delivery_free);
}

struct process_source fake_source_init(struct fake_source *fake)
{
    *fake = (struct fake_source){.processes = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return (struct process_source){read_one,         read_all,    start_read_all, start_read_maps,
                                   start_read_label, find_cgroup, clear,          fake};
}

void fake_source_put(struct fake_source *fake, struct fake_process process)
{
    g_hash_table_insert(fake->processes, GUINT_TO_POINTER(process.pid),
                        g_memdup2(&process, sizeof process));
}

void fake_source_remove(struct fake_source *fake, uint32_t pid)
{
    g_hash_table_remove(fake->processes, GUINT_TO_POINTER(pid));
}

static bool deliver(GQueue *reads)
{
    g_autofree struct delivery *delivery = g_queue_pop_head(reads);
    if (delivery)
        delivery->read->done(delivery->read, delivery->result);
    return delivery;
}

bool fake_source_deliver(struct fake_source *fake)
{
    return deliver(&fake->reads);
}

bool fake_source_deliver_label(struct fake_source *fake)
{
    return deliver(&fake->label_reads);
}
