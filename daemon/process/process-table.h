/*
 * All processes, kept up to date from kernel events that arrive in time order. What the events did
 * not report is recovered from /proc: at the start, after sideband records were lost, and when a
 * sample runs outside all known mappings.
 */
#pragma once

#include "common/stream/batch.h"
#include "daemon/os/process-source.h"
#include "daemon/process/process.h"

/* The most executable mappings kept for one process. Unmapped ones count too, because no event
 * reports an unmapping. */
#define PROCESS_MAPPINGS_MAX 131072

/* What a kernel event meant in the life of a process. */
struct process_change {
    enum event_kind kind; /* start, exec, exit or load; otherwise EVENT_UNKNOWN */
    struct process *process;
    struct module *loaded;
};

/*
 * Takes ownership of `source`. Unless `watch_all` is set, mappings are kept only for the processes
 * passed to process_table_watch() and their descendants.
 *
 * Without `has_bpf`, events do not say who owns a process, so the table reads the owner from /proc
 * while it handles an event. That read can wait. With BPF, handling an event never waits.
 */
struct process_table *process_table_new(struct process_source source, struct module_factory modules,
                                        bool watch_all, bool has_bpf);
void process_table_free(struct process_table *table);
DEFINE_SCOPED(process_table, process_table_free)

/* Fills the table from /proc. It may wait, so call it only before the event loop starts. */
void process_table_scan(struct process_table *table, int64_t now_ns);
/* Call it when sideband records may have been lost. Starts a scan of /proc in the background. */
void process_table_note_gap(struct process_table *table, int64_t time_ns);
/* True from a gap until the scan after it is applied. The table may then lack live processes. */
bool process_table_is_incomplete(const struct process_table *table);

void process_table_watch(struct process_table *table, struct process *process);

/* `on_read` is called from the event loop when a background read of /proc has finished. It must
 * first apply all kernel events up to now, and then call process_table_apply_reads(). */
void process_table_listen(struct process_table *table, void (*on_read)(void *context),
                          void *context);
void process_table_apply_reads(struct process_table *table);

struct process_change process_table_apply(struct process_table *table,
                                          const struct kernel_event *sideband);
/* Returns the process that was sampled, updated with what the sample says about it. Never NULL. */
struct process *process_table_sampled(struct process_table *table,
                                      const struct kernel_event *sample);

/* The latest process with this PID, which may have exited, or NULL. */
struct process *process_table_find(const struct process_table *table, uint32_t pid);
/* An array of struct process, in no order. */
GPtrArray *process_table_list(const struct process_table *table);

/* Call it about once a second. Removes the processes that exited so long ago that no more of their
 * samples can come, and returns their PIDs as an array of uint32_t. */
GArray *process_table_sweep(struct process_table *table, int64_t now_ns);
