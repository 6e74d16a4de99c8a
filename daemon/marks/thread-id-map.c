#include "daemon/marks/thread-id-map.h"

#include <string.h>

#include "common/clock.h"
#include "daemon/os/procfs.h"

/* It starts afresh past this, and learns again of those that live. */
#define THREADS_MAX 16384
#define SEARCH_INTERVAL_NS (100 * NS_PER_MS)

struct roster {
    GHashTable *threads;  /* struct roster_thread, by the program's id */
    GHashTable *own_tids; /* by ours */
    int64_t searched_ns;
};

struct roster *roster_new(void)
{
    struct roster *roster = g_new0(struct roster, 1);
    roster->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    roster->own_tids = g_hash_table_new(NULL, NULL);
    return roster;
}

void roster_free(struct roster *roster)
{
    g_hash_table_unref(roster->threads);
    g_hash_table_unref(roster->own_tids);
    g_free(roster);
}

/* -1 when its namespace is ours. */
static int innermost_level(const struct identity *identity)
{
    int level = NESTED_NAMESPACES_MAX - 1;
    while (level >= 0 && !identity->nested[level].pid_namespace)
        level--;
    return level;
}

static void remember(struct roster *roster, uint32_t own_tid, const struct roster_thread *thread)
{
    if (g_hash_table_size(roster->own_tids) >= THREADS_MAX ||
        g_hash_table_size(roster->threads) >= THREADS_MAX) {
        g_hash_table_remove_all(roster->threads);
        g_hash_table_remove_all(roster->own_tids);
    }
    g_hash_table_insert(roster->threads, GUINT_TO_POINTER(own_tid),
                        g_memdup2(thread, sizeof *thread));
    g_hash_table_insert(roster->own_tids, GUINT_TO_POINTER(thread->tid), GUINT_TO_POINTER(own_tid));
}

/* Asks /proc about the live threads that are new to us. */
static void search(struct roster *roster, const struct process *process, int level)
{
    if (!process || clock_boot_ns() < roster->searched_ns + SEARCH_INTERVAL_NS)
        return;
    GHashTableIter each;
    g_hash_table_iter_init(&each, process->threads);
    for (void *tid, *name; g_hash_table_iter_next(&each, &tid, &name);) {
        struct roster_thread thread = {.tid = GPOINTER_TO_UINT(tid)};
        g_strlcpy(thread.name, name, sizeof thread.name);
        if (!g_hash_table_contains(roster->own_tids, tid) &&
            proc_read_nested_tids(process->identity->pid, thread.tid, thread.nested_tids))
            remember(roster, thread.nested_tids[level], &thread);
    }
    roster->searched_ns = clock_boot_ns();
}

uint32_t roster_note(struct roster *roster, const struct process *process,
                     const struct identity *identity, const struct roster_thread *thread)
{
    int level = innermost_level(identity);
    uint32_t own_tid = level < 0 ? thread->tid : thread->nested_tids[level];
    if (own_tid) {
        remember(roster, own_tid, thread);
        return own_tid;
    }
    /* Without BPF, a sample does not tell. */
    if (!g_hash_table_contains(roster->own_tids, GUINT_TO_POINTER(thread->tid)))
        search(roster, process, level);
    return GPOINTER_TO_UINT(g_hash_table_lookup(roster->own_tids, GUINT_TO_POINTER(thread->tid)));
}

struct roster_thread roster_find(struct roster *roster, const struct process *process,
                                 const struct identity *identity, uint32_t own_tid)
{
    int level = innermost_level(identity);
    if (level >= 0 && !g_hash_table_contains(roster->threads, GUINT_TO_POINTER(own_tid)))
        search(roster, process, level);
    const struct roster_thread *known =
        g_hash_table_lookup(roster->threads, GUINT_TO_POINTER(own_tid));

    struct roster_thread thread = {0};
    g_strlcpy(thread.name, identity->name, sizeof thread.name);
    if (known) {
        thread = *known;
    } else if (level < 0) {
        thread.tid = own_tid;
    } else if (own_tid == identity->nested[level].id) {
        thread.tid = identity->pid;
        for (int i = 0; i <= level; i++)
            thread.nested_tids[i] = identity->nested[i].id;
    } else {
        thread.nested_tids[level] = own_tid;
    }
    const char *name =
        process ? g_hash_table_lookup(process->threads, GUINT_TO_POINTER(thread.tid)) : NULL;
    if (name)
        g_strlcpy(thread.name, name, sizeof thread.name);
    return thread;
}
