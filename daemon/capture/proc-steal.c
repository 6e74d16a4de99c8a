#include "daemon/capture/proc-steal.h"

#include <glib.h>
#include <stdbool.h>

#include "common/clock.h"
#include "daemon/os/procfs/system.h"

/* /proc/stat counts in hundredths of a second, and is slow to read on a large machine. */
#define READ_INTERVAL_NS (20 * NS_PER_MS)
#define READ_INTERVAL_WITHOUT_STEAL_NS NS_PER_S

struct proc_steal {
    int64_t read_ns;
    bool has_steal;
    size_t cpu_count;
    int64_t totals_ns[]; /* by CPU; -1 until it is first read */
};

struct proc_steal *proc_steal_new(size_t possible_cpus)
{
    struct proc_steal *steal = g_malloc0(sizeof *steal + possible_cpus * sizeof(int64_t));
    steal->cpu_count = possible_cpus;
    for (size_t cpu = 0; cpu < possible_cpus; cpu++)
        steal->totals_ns[cpu] = -1;
    return steal;
}

void proc_steal_free(struct proc_steal *steal)
{
    g_free(steal);
}

struct reading {
    struct proc_steal *steal;
    int64_t span_ns;
    steal_handler *handler;
    void *context;
};

static void take_total(void *context, size_t cpu, int64_t total_ns)
{
    const struct reading *reading = context;
    struct proc_steal *steal = reading->steal;
    if (cpu >= steal->cpu_count)
        return;
    if (steal->totals_ns[cpu] >= 0 && total_ns > steal->totals_ns[cpu])
        reading->handler(reading->context, cpu, total_ns - steal->totals_ns[cpu], reading->span_ns);
    steal->totals_ns[cpu] = total_ns;
    steal->has_steal |= total_ns > 0;
}

void proc_steal_read(struct proc_steal *steal, int64_t now_ns, steal_handler *handler,
                     void *context)
{
    struct reading reading = {steal, now_ns - steal->read_ns, handler, context};
    int64_t interval_ns = steal->has_steal ? READ_INTERVAL_NS : READ_INTERVAL_WITHOUT_STEAL_NS;
    if (reading.span_ns >= interval_ns && procfs_read_steal(take_total, &reading))
        steal->read_ns = now_ns;
}
