/*
 * What the parts of the process table share:
 *
 *   process-table.c   stores the processes, and limits their memory
 *   containers.c      decides which container a process is in
 *   process-labels.c  keeps each process's label up to date
 *   proc-recovery.c   reads from /proc what the kernel's events did not report
 *   kernel-events.c   applies sideband events and samples
 *
 * Each file calls only the files above it.
 */
#pragma once

#include "common/clock.h"
#include "daemon/process/maps-requests.h"
#include "daemon/process/process-table.h"

/* /proc rounds a start time down to 10 ms, so the true start may be a little later. */
#define START_TOLERANCE_NS (20 * NS_PER_MS)

/* A point at which sideband records may have been lost. Gaps are numbered from 1. */
struct gap {
    uint32_t number;
    int64_t time_ns;
};

struct scan {
    struct background_read read;
    struct gap gap;    /* the latest gap when the scan started */
    bool is_running;   /* until the result has been applied */
    GArray *snapshots; /* the result, once there is one */
};

struct label_read {
    struct background_read read; /* first, so that both have one address */
    struct process_table *table;
    uint32_t pid;
    int64_t asked_ns;
    GArray *result;
};

struct process_table {
    GHashTable *by_pid;
    struct user_totals totals;
    struct process_source source;
    struct module_factory modules;
    struct containers containers;
    bool watch_all;
    bool has_bpf;

    struct gap latest_gap;
    struct scan scan;
    struct maps_requests *maps;
    GHashTable *label_reads; /* the set of all struct label_read */
    GQueue finished_label_reads;
    void (*on_read)(void *context);
    void *context;
};

/* True if a task with the PID of `process` and this start time is that process, and not a later
 * one. `process` may be NULL. An earlier `start_ns` matches, because the kernel records the start
 * time before it reports the fork. */
static inline bool is_same_process(const struct process *process, int64_t start_ns)
{
    return process && start_ns < process->identity->start_ns + START_TOLERANCE_NS;
}

/* Takes ownership of `process`, which replaces any earlier process with its PID. */
struct process *process_table_insert(struct process_table *table, struct process *process);
/* Finds a process that is about to get a child. If the process has ANCESTRY_MAX_DEPTH ancestors,
 * this shortens their chain. */
struct process *process_table_find_parent(struct process_table *table, uint32_t pid);
/* Charges the process's memory to its user. If the user has no room, the process's mappings are
 * dropped, and its stacks end early until /proc is read again. */
void process_table_charge(struct process_table *table, struct process *process);
/* Removes the processes that exited long enough ago, and returns their PIDs. */
GArray *process_table_remove_exited(struct process_table *table, int64_t now_ns);
/* Calls the table's `on_read`, after a background read has finished. `context` is the table. */
void process_table_notify(void *context);

/* Call each of these after the event has been applied to `process`. */
void labels_note_exec(struct process_table *table, struct process *process);
void labels_note_mapping(struct process_table *table, struct process *process);
void labels_note_task(struct process_table *table, struct process *process,
                      const struct kernel_event *event);
void labels_note_sample(struct process_table *table, struct process *process,
                        const struct kernel_event *sample);
/* Starts to read the label from /proc, because the process's events may have been missed. */
void labels_recover(struct process_table *table, struct process *process);
void labels_apply_reads(struct process_table *table);
void labels_sweep(struct process_table *table, int64_t now_ns);

/* Reads the process with this PID again, if it has not been read since the latest gap. Call it
 * before an event changes the process. */
void recover_if_stale(struct process_table *table, uint32_t pid, int64_t time_ns);
/* Returns the process of a sample, after its fork or exec was missed. Never NULL. */
struct process *recover_sampled_process(struct process_table *table,
                                        const struct kernel_event *sample);
void recover_threads_and_mappings(struct process_table *table, struct process *process,
                                  int64_t time_ns);
/* Reads the process's owner from /proc. It may wait, so use it only without BPF. */
void recover_owner(struct process_table *table, struct process *process, int64_t time_ns);
/* Reads the mappings again if there are PROCESS_MAPPINGS_MAX. No event reports an unmapping, so
 * only /proc shows which ones still exist. */
void recover_from_too_many_mappings(struct process_table *table, struct process *process);
/* Reads the mappings again if the sample ran outside all of them, subject to a rate limit. */
void recover_unknown_code(struct process_table *table, struct process *process,
                          const struct kernel_event *sample);
