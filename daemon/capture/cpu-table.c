#include "daemon/capture/cpu-table.h"

#include <bpf/libbpf.h>

#include "common/error.h"

/* A sample ring holds the deepest stack several times over. Without BPF, each sample is 64 KB. */
#define RING_BYTES (4u << 20)
#define RING_BYTES_ON_MANY_CPUS (2u << 20)
#define RING_BYTES_WITHOUT_BPF (8u << 20)
#define RING_MIN_BYTES (256u << 10)
#define MANY_CPUS 16

static bool open_cpu(struct cpu_table *table, int cpu, GError **error)
{
    struct cpu_events *events = cpu_events_open(cpu, table->program, table->ring_bytes, error);
    if (!events)
        return false;
    drain_scheduler_add_ring(table->scheduler, RING_KIND_SAMPLES, events->samples.fd);
    drain_scheduler_add_ring(table->scheduler, RING_KIND_SIDEBAND, events->sideband.fd);
    g_ptr_array_add(table->rings, &events->samples);
    g_ptr_array_add(table->rings, &events->sideband);
    table->by_number[cpu] = events;
    table->open_count++;
    return true;
}

void cpu_table_close(struct cpu_table *table, int cpu)
{
    struct cpu_events *events = g_steal_pointer(&table->by_number[cpu]);
    if (!events)
        return;
    drain_scheduler_remove_ring(table->scheduler, RING_KIND_SAMPLES, events->samples.fd);
    drain_scheduler_remove_ring(table->scheduler, RING_KIND_SIDEBAND, events->sideband.fd);
    g_ptr_array_remove_fast(table->rings, &events->samples);
    g_ptr_array_remove_fast(table->rings, &events->sideband);
    cpu_events_free(events);
    table->open_count--;
}

static void close_all(struct cpu_table *table)
{
    for (int cpu = 0; cpu < table->possible_count; cpu++)
        cpu_table_close(table, cpu);
}

bool cpu_table_open_online(struct cpu_table *table, GError **error)
{
    for (int cpu = 0; cpu < table->possible_count; cpu++) {
        g_autoptr(GError) failure = NULL;
        if (!table->by_number[cpu] && !open_cpu(table, cpu, &failure) && failure->code != ENODEV) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
    }
    return true;
}

/* Halves the size of the rings until they fit in the limit on locked memory, which may be low. */
static bool open_largest_rings(struct cpu_table *table, GError **error)
{
    for (;; table->ring_bytes /= 2) {
        g_autoptr(GError) failure = NULL;
        if (cpu_table_open_online(table, &failure))
            return true;
        close_all(table);
        bool lacks_memory = failure->code == EPERM || failure->code == ENOMEM;
        if (lacks_memory && table->ring_bytes > RING_MIN_BYTES)
            continue;
        const char *advice = lacks_memory ? "raise RLIMIT_MEMLOCK or grant CAP_IPC_LOCK"
                             : failure->code == EMFILE
                                 ? "raise RLIMIT_NOFILE"
                                 : "profd needs CAP_SYS_ADMIN and perf events";
        return error_set(error, ERROR_FAILED, "%s; %s", failure->message, advice);
    }
}

struct cpu_table *cpu_table_new(struct capture_program *program, struct drain_scheduler *scheduler,
                                GError **error)
{
    scoped(cpu_table) table = g_new0(struct cpu_table, 1);
    table->possible_count = MAX(libbpf_num_possible_cpus(), 1);
    table->by_number = g_new0(struct cpu_events *, table->possible_count);
    table->rings = g_ptr_array_new();
    table->program = program;
    table->scheduler = scheduler;
    table->ring_bytes = !program                                    ? RING_BYTES_WITHOUT_BPF
                        : sysconf(_SC_NPROCESSORS_ONLN) > MANY_CPUS ? RING_BYTES_ON_MANY_CPUS
                                                                    : RING_BYTES;
    return open_largest_rings(table, error) ? g_steal_pointer(&table) : NULL;
}

void cpu_table_free(struct cpu_table *table)
{
    close_all(table);
    g_ptr_array_unref(table->rings);
    g_free(table->by_number);
    g_free(table);
}
