/* The perf events of every online CPU. */
#pragma once

#include "daemon/capture/cpu-events.h"
#include "daemon/capture/drain-scheduler.h"

struct cpu_table {
    struct cpu_events **by_number; /* NULL for a CPU that is offline */
    int possible_count;
    int open_count;
    GPtrArray *rings; /* struct event_ring: two for each open CPU */

    struct capture_program *program;
    struct drain_scheduler *scheduler;
    size_t ring_bytes;
};

/* Opens the online CPUs, with the largest rings that the process may lock in memory. Borrows
 * `scheduler`, and `program`, which is NULL without BPF. */
struct cpu_table *cpu_table_new(struct capture_program *program, struct drain_scheduler *scheduler,
                                GError **error);
void cpu_table_free(struct cpu_table *table);
DEFINE_SCOPED(cpu_table, cpu_table_free)

/* Opens each online CPU that is not open yet. Its clock is stopped. */
bool cpu_table_open_online(struct cpu_table *table, GError **error);
void cpu_table_close(struct cpu_table *table, int cpu);
