/*
 * All that the process table asks of the operating system, as a table of functions. The process
 * table therefore does no I/O itself, and tests can give it processes that do not exist.
 */
#pragma once

#include "daemon/os/procfs/command-line.h"
#include "daemon/os/procfs/host-name.h"
#include "daemon/os/procfs/maps.h"
#include "daemon/os/procfs/process.h"

/* The optional parts of a snapshot. */
enum snapshot_parts {
    SNAPSHOT_THREADS = 1,
    /* Makes the caller wait, for up to 50 ms if the process is stuck in an exec. */
    SNAPSHOT_ORIGIN = 2,
};

/* What /proc said about one process. */
struct process_snapshot {
    struct procfs_status status;
    enum procfs_dumpable dumpable;
    char *cgroups[CGROUP_VERSIONS]; /* each may be NULL */
    GArray *threads;                /* struct procfs_thread, or NULL if they were not asked for */
    /* False without SNAPSHOT_ORIGIN, or if the read would block, as it does while any process of
     * the same user is stuck in an exec. */
    bool has_origin;
    struct procfs_origin origin;
    struct procfs_host_name host; /* read with the origin */
};

static inline void process_snapshot_clear(struct process_snapshot *snapshot)
{
    g_clear_pointer(&snapshot->cgroups[CGROUP_V1], g_free);
    g_clear_pointer(&snapshot->cgroups[CGROUP_V2], g_free);
    g_clear_pointer(&snapshot->threads, g_array_unref);
}

/* Declares a snapshot that is cleared when it leaves scope. */
#define scoped_snapshot __attribute__((cleanup(process_snapshot_clear))) struct process_snapshot

/* A read that runs in the background. The caller embeds this in a struct of its own. */
struct background_read {
    /* Called from the event loop, never inside the call that started the read. Takes ownership of
     * `result`, which is NULL if the read ran out of time. */
    void (*done)(struct background_read *read, GArray *result);
};

struct process_query {
    uint32_t pid;
    uint32_t tid; /* a live thread */
    uint32_t uid; /* a stuck read delays only other reads for the same user */
    /* Guards against PID reuse: the result is empty unless the process started before this time. */
    int64_t started_before_ns;
};

struct process_source {
    /* Returns false if there is no such process. The caller clears the snapshot in either case. */
    bool (*read)(void *context, uint32_t pid, enum snapshot_parts parts,
                 struct process_snapshot *snapshot);
    /* Returns an array of struct process_snapshot, with all parts, for every process. It is slow
     * and may wait, so it is only for use before the event loop starts. */
    GArray *(*read_all)(void *context);
    /* Does the work of `read_all` in the background. */
    void (*start_read_all)(void *context, struct background_read *read);
    /* The result is an array of struct procfs_mapping: the executable ones, lowest first. */
    void (*start_read_maps)(void *context, const struct process_query *query,
                            struct background_read *read);
    /* The result has one struct procfs_label, or none if the process has no command line. */
    void (*start_read_label)(void *context, const struct process_query *query,
                             struct background_read *read);
    /* Returns an interned path that is valid until the next call, or NULL if the cgroup is gone. */
    GRefString *(*find_cgroup)(void *context, enum cgroup_version version, uint64_t id);
    /* The event loop must not run afterwards if a background read is still under way. */
    void (*free)(void *context);
    void *context;
};

struct blocking_pool;

/* The source that reads the real /proc and cgroups. */
struct process_source process_source_new(struct blocking_pool *pool);
