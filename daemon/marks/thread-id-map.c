#include "daemon/marks/thread-id-map.h"

#include <string.h>

#include "common/clock.h"
#include "daemon/os/procfs/process.h"

/* At this size the map is cleared. Live threads are added again when they are next seen. */
#define THREADS_MAX 16384
#define SCAN_INTERVAL_NS (100 * NS_PER_MS)

struct thread_id_map {
    GHashTable *threads;    /* struct mapped_thread, by inner id */
    GHashTable *inner_tids; /* inner ids, by the daemon's thread id */
    int64_t scanned_ns;
};

struct thread_id_map *thread_id_map_new(void)
{
    struct thread_id_map *thread_ids = g_new0(struct thread_id_map, 1);
    thread_ids->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    thread_ids->inner_tids = g_hash_table_new(NULL, NULL);
    return thread_ids;
}

void thread_id_map_free(struct thread_id_map *thread_ids)
{
    g_hash_table_unref(thread_ids->threads);
    g_hash_table_unref(thread_ids->inner_tids);
    g_free(thread_ids);
}

/* Returns -1 if the process is in the daemon's PID namespace. */
static int innermost_level(const struct identity *identity)
{
    int level = NESTED_NAMESPACES_MAX - 1;
    while (level >= 0 && !identity->nested[level].pid_namespace)
        level--;
    return level;
}

static void add_thread(struct thread_id_map *thread_ids, uint32_t inner_tid,
                       const struct mapped_thread *thread)
{
    if (g_hash_table_size(thread_ids->inner_tids) >= THREADS_MAX ||
        g_hash_table_size(thread_ids->threads) >= THREADS_MAX) {
        g_hash_table_remove_all(thread_ids->threads);
        g_hash_table_remove_all(thread_ids->inner_tids);
    }
    g_hash_table_insert(thread_ids->threads, GUINT_TO_POINTER(inner_tid),
                        g_memdup2(thread, sizeof *thread));
    g_hash_table_insert(thread_ids->inner_tids, GUINT_TO_POINTER(thread->tid),
                        GUINT_TO_POINTER(inner_tid));
}

/* Reads from /proc the inner ids of the live threads that are not in the map yet. */
static void scan_proc(struct thread_id_map *thread_ids, const struct process *process, int level)
{
    if (!process || clock_boot_ns() < thread_ids->scanned_ns + SCAN_INTERVAL_NS)
        return;
    GHashTableIter each;
    g_hash_table_iter_init(&each, process->threads);
    for (void *tid, *name; g_hash_table_iter_next(&each, &tid, &name);) {
        struct mapped_thread thread = {.tid = GPOINTER_TO_UINT(tid)};
        g_strlcpy(thread.name, name, sizeof thread.name);
        struct procfs_status status;
        if (g_hash_table_contains(thread_ids->inner_tids, tid) ||
            !procfs_read_thread_status(process->identity->pid, thread.tid, &status))
            continue;
        memcpy(thread.nested_tids, status.nested_tids, sizeof thread.nested_tids);
        add_thread(thread_ids, thread.nested_tids[level], &thread);
    }
    thread_ids->scanned_ns = clock_boot_ns();
}

uint32_t thread_id_map_note(struct thread_id_map *thread_ids, const struct process *process,
                            const struct identity *identity, const struct mapped_thread *thread)
{
    int level = innermost_level(identity);
    uint32_t inner_tid = level < 0 ? thread->tid : thread->nested_tids[level];
    if (inner_tid) {
        add_thread(thread_ids, inner_tid, thread);
        return inner_tid;
    }
    /* Without BPF, a sample does not include the inner id. */
    if (!g_hash_table_contains(thread_ids->inner_tids, GUINT_TO_POINTER(thread->tid)))
        scan_proc(thread_ids, process, level);
    return GPOINTER_TO_UINT(
        g_hash_table_lookup(thread_ids->inner_tids, GUINT_TO_POINTER(thread->tid)));
}

struct mapped_thread thread_id_map_find(struct thread_id_map *thread_ids,
                                        const struct process *process,
                                        const struct identity *identity, uint32_t inner_tid)
{
    int level = innermost_level(identity);
    if (level >= 0 && !g_hash_table_contains(thread_ids->threads, GUINT_TO_POINTER(inner_tid)))
        scan_proc(thread_ids, process, level);
    const struct mapped_thread *known =
        g_hash_table_lookup(thread_ids->threads, GUINT_TO_POINTER(inner_tid));

    struct mapped_thread thread = {0};
    g_strlcpy(thread.name, identity->name, sizeof thread.name);
    if (known) {
        thread = *known;
    } else if (level < 0) {
        thread.tid = inner_tid;
    } else if (inner_tid == identity->nested[level].id) {
        thread.tid = identity->pid;
        for (int i = 0; i <= level; i++)
            thread.nested_tids[i] = identity->nested[i].id;
    } else {
        thread.nested_tids[level] = inner_tid;
    }
    const char *name =
        process ? g_hash_table_lookup(process->threads, GUINT_TO_POINTER(thread.tid)) : NULL;
    if (name)
        g_strlcpy(thread.name, name, sizeof thread.name);
    return thread;
}
