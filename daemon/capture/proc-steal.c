#include "daemon/capture/proc-steal.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"

/* The file counts in hundredths of a second, and is slow to read on a large machine. */
#define READ_INTERVAL_NS (20 * NS_PER_MS)
#define READ_INTERVAL_WITHOUT_STEAL_NS NS_PER_S
/* Counted from 1, after the CPU's name. */
#define STEAL_FIELD 8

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

void proc_steal_read(struct proc_steal *steal, int64_t now_ns, steal_handler *handler,
                     void *context)
{
    int64_t span_ns = now_ns - steal->read_ns;
    g_autofree char *text = NULL;
    if (span_ns < (steal->has_steal ? READ_INTERVAL_NS : READ_INTERVAL_WITHOUT_STEAL_NS) ||
        !g_file_get_contents("/proc/stat", &text, NULL, NULL))
        return;
    steal->read_ns = now_ns;

    /* The first line is the sum of all CPUs. */
    for (char *next = text; (next = strstr(next, "\ncpu"));) {
        size_t cpu = g_ascii_strtoull(next + strlen("\ncpu"), &next, 10);
        int64_t ticks = 0;
        for (int field = 1; field <= STEAL_FIELD; field++)
            ticks = g_ascii_strtoll(next, &next, 10);
        if (cpu >= steal->cpu_count)
            continue;
        int64_t total_ns = ticks * (NS_PER_S / sysconf(_SC_CLK_TCK));
        if (steal->totals_ns[cpu] >= 0 && total_ns > steal->totals_ns[cpu])
            handler(context, cpu, total_ns - steal->totals_ns[cpu], span_ns);
        steal->totals_ns[cpu] = total_ns;
        steal->has_steal |= total_ns > 0;
    }
}
