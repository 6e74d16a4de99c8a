#include "client/files/script-root.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/scoped.h"

/* In /proc/PID/stat, the start time is this many fields after the name. */
#define START_FIELD 20
/* A start time is converted to Unix time twice, and the clock may be adjusted in between. */
#define START_TOLERANCE_NS NS_PER_S

/* `process_fd` is a process's folder in /proc. A mount namespace of 0 stands for PID 1's, which
 * only root could compare, so the folder's inode number must then suffice. */
static int open_matching_folder(int process_fd, const char *path, uint64_t file_id)
{
    uint32_t mount_namespace = file_id >> 32;
    struct stat status;
    if (mount_namespace && (fstatat(process_fd, "ns/mnt", &status, 0) != 0 ||
                            (uint32_t)status.st_ino != mount_namespace))
        return -1;
    scoped_fd int fd =
        openat(process_fd, *path == '/' ? "root" : "cwd", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) != 0 || (uint32_t)status.st_ino != (uint32_t)file_id)
        return -1;
    return g_steal_fd(&fd);
}

bool script_root_is_ours(const char *path, uint64_t file_id, bool is_this_boot)
{
    if (!file_id || !is_this_boot)
        return !file_id && *path == '/';
    scoped_fd int self_fd = open("/proc/self", O_PATH | O_DIRECTORY | O_CLOEXEC);
    scoped_fd int fd = open_matching_folder(self_fd, path, file_id);
    return fd >= 0;
}

static bool started_at(int process_fd, int64_t start_ns)
{
    char text[1024] = "";
    scoped_fd int fd = openat(process_fd, "stat", O_RDONLY | O_CLOEXEC);
    const char *field = fd >= 0 && read(fd, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    for (int i = 0; field && i < START_FIELD; i++)
        field = strchr(field + 1, ' ');
    if (!field)
        return false;
    int64_t since_boot_ns = g_ascii_strtoll(field, NULL, 10) * (NS_PER_S / sysconf(_SC_CLK_TCK));
    int64_t unix_ns = clock_epoch_ns() + since_boot_ns;
    return start_ns >= unix_ns - START_TOLERANCE_NS && start_ns <= unix_ns + START_TOLERANCE_NS;
}

int script_root_open(const char *path, uint64_t file_id, const GArray *processes)
{
    for (guint i = 0; i < processes->len; i++) {
        const struct script_process *process = &g_array_index(processes, struct script_process, i);
        g_autofree char *folder = g_strdup_printf("/proc/%u", process->pid);
        /* The descriptor stays with one process, even if its PID is reused meanwhile. */
        scoped_fd int process_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (process_fd < 0 || !started_at(process_fd, process->start_ns))
            continue;
        int fd = open_matching_folder(process_fd, path, file_id);
        if (fd >= 0)
            return fd;
    }
    return -1;
}
