/* All processes, kept up to date from kernel events that come in time order. */
#pragma once

#include "common/stream/batch.h"
#include "daemon/process/maps-requests.h"
#include "daemon/process/process.h"

/* Executable ones, with those that have been unmapped since. */
#define PROCESS_MAPPINGS_MAX 131072

/* What a kernel event meant in the life of a process. */
struct process_change {
    enum event_kind kind; /* start, exec, exit or load; else EVENT_UNKNOWN */
    struct process *process;
    struct module *loaded;
};

/* Without `watch_all`, only the processes passed to process_table_watch(), and their descendants,
 * have mappings. Without `has_bpf`, owners are read from /proc. */
struct process_table *process_table_new(struct blocking_pool *pool, struct module_factory modules,
                                        bool watch_all, bool has_bpf);
void process_table_free(struct process_table *table);
DEFINE_SCOPED(process_table, process_table_free)

/* Brings the table in line with /proc: at the start, and after sideband was lost. */
void process_table_scan(struct process_table *table, int64_t now_ns);
void process_table_watch(struct process_table *table, struct process *process);

/* Mappings that no record told of are read in the background, and tables are not settled until
 * then. `listed` is to apply all kernel events up to now, and then to take the listings. */
void process_table_listen(struct process_table *table, maps_listed *listed, void *context);
void process_table_apply_reads(struct process_table *table);

struct process_change process_table_apply(struct process_table *table,
                                          const struct kernel_event *sideband);
/* The process that a sample is of, with what the sample says about it. Never NULL. */
struct process *process_table_sampled(struct process_table *table,
                                      const struct kernel_event *sample);

/* The latest holder of `pid`, which may have exited, or NULL. */
struct process *process_table_find(const struct process_table *table, uint32_t pid);
/* struct process, in no order. */
GPtrArray *process_table_list(const struct process_table *table);

/* Forgets processes that have been gone for so long that no sample of them can come, and returns
 * their PIDs (uint32_t). */
GArray *process_table_sweep(struct process_table *table, int64_t now_ns);
