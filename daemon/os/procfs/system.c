#include "daemon/os/procfs/system.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "daemon/os/procfs/process.h"

#define INITIAL_PID_NAMESPACE 0xEFFFFFFCu
/* The position of stolen time on a line of /proc/stat, counted from 1 after the CPU's name. */
#define STEAL_FIELD 8

bool procfs_is_ours(void)
{
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    struct procfs_status status;
    return self && (pid_t)g_ascii_strtoll(self, NULL, 10) == getpid() &&
           procfs_read_status(getpid(), &status) && !status.nesting;
}

uint32_t procfs_own_pid_namespace(void)
{
    struct stat status;
    if (stat("/proc/self/ns/pid", &status) < 0 || status.st_ino == INITIAL_PID_NAMESPACE)
        return 0;
    return status.st_ino;
}

bool procfs_is_boot_clock_shifted(void)
{
    g_autofree char *offsets = NULL;
    g_file_get_contents("/proc/self/timens_offsets", &offsets, NULL, NULL);
    const char *line = offsets ? strstr(offsets, "boottime") : NULL;
    return line && strcspn(line, "123456789") < strcspn(line, "\n");
}

bool procfs_read_steal(procfs_steal_handler *handler, void *context)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents("/proc/stat", &text, NULL, NULL))
        return false;
    /* The search skips the first line, which is the sum of all CPUs. */
    for (char *next = text; (next = strstr(next, "\ncpu"));) {
        size_t cpu = g_ascii_strtoull(next + strlen("\ncpu"), &next, 10);
        int64_t ticks = 0;
        for (int field = 1; field <= STEAL_FIELD; field++)
            ticks = g_ascii_strtoll(next, &next, 10);
        handler(context, cpu, ticks * (NS_PER_S / sysconf(_SC_CLK_TCK)));
    }
    return true;
}
