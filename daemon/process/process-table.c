#include "daemon/process/process-table-private.h"

/* How long a process stays in the table after its exit or its last sample. Samples still come after
 * the exit record, while the kernel frees the process's memory. */
#define EXIT_GRACE_NS (2 * NS_PER_S)
/* The memory limit for the mappings and libraries of all processes. */
#define MAX_BYTES (48u << 20)

static void label_read_free(void *pointer)
{
    struct label_read *read = pointer;
    g_clear_pointer(&read->result, g_array_unref);
    g_free(read);
}

struct process_table *process_table_new(struct process_source source, struct module_factory modules,
                                        bool watch_all, bool has_bpf)
{
    struct process_table *table = g_new(struct process_table, 1);
    *table = (struct process_table){
        .by_pid = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)process_free),
        .source = source,
        .modules = modules,
        .maps = maps_requests_new(&table->source, process_table_notify, table),
        .label_reads = g_hash_table_new_full(NULL, NULL, label_read_free, NULL),
        .watch_all = watch_all,
        .has_bpf = has_bpf,
    };
    user_totals_init(&table->totals);
    containers_init(&table->containers);
    return table;
}

void process_table_free(struct process_table *table)
{
    g_hash_table_unref(table->by_pid);
    user_totals_clear(&table->totals);
    containers_clear(&table->containers);
    maps_requests_free(table->maps);
    g_queue_clear(&table->finished_label_reads);
    g_hash_table_unref(table->label_reads);
    g_clear_pointer(&table->scan.snapshots, g_array_unref);
    table->source.free(table->source.context);
    g_free(table);
}

void process_table_listen(struct process_table *table, void (*on_read)(void *context),
                          void *context)
{
    table->on_read = on_read;
    table->context = context;
}

void process_table_notify(void *context)
{
    struct process_table *table = context;
    if (table->on_read)
        table->on_read(table->context);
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

struct process *process_table_insert(struct process_table *table, struct process *process)
{
    process->watched |= table->watch_all;
    process->recovered_gap = table->latest_gap.number;
    g_hash_table_insert(table->by_pid, GUINT_TO_POINTER(process->identity->pid), process);
    return process;
}

static bool is_alive(const void *table, const struct identity *identity)
{
    const struct process *process = process_table_find(table, identity->pid);
    return process && process->identity->start_ns == identity->start_ns && !process->exit_ns;
}

struct process *process_table_find_parent(struct process_table *table, uint32_t pid)
{
    struct process *parent = pid ? process_table_find(table, pid) : NULL;
    if (parent && parent->identity->depth >= ANCESTRY_MAX_DEPTH) {
        struct identity *before = parent->identity;
        parent->identity = identity_shorten_ancestry(before, is_alive, table);
        identity_unref(before);
    }
    return parent;
}

void process_table_charge(struct process_table *table, struct process *process)
{
    size_t before = process->charged_bytes;
    process_charge(process, &table->totals);
    if (process->charged_bytes <= before ||
        user_totals_has_room(&table->totals, process->charged_uid, MAX_BYTES))
        return;
    process_forget_mappings(process);
    process_forget_libraries(process);
    process->lacks_mappings = true;
    process_charge(process, &table->totals);
}

GArray *process_table_remove_exited(struct process_table *table, int64_t now_ns)
{
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    GHashTableIter each;
    g_hash_table_iter_init(&each, table->by_pid);
    for (struct process *process; g_hash_table_iter_next(&each, NULL, (void **)&process);) {
        if (process->exit_ns &&
            MAX(process->exit_ns, process->sampled_ns) + EXIT_GRACE_NS < now_ns) {
            g_array_append_val(pids, process->identity->pid);
            process->identity->exit_ns = process->exit_ns;
            g_hash_table_iter_remove(&each);
        }
    }
    return pids;
}
