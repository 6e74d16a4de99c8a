#include "daemon/modules/workers/memory-file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "daemon/os/procfs/process.h"

/* /proc rounds a start time down to this. */
#define START_RESOLUTION_NS (10 * NS_PER_MS)

struct memory_file *memory_file_new(const struct identity *identity)
{
    struct memory_file *file = g_new(struct memory_file, 1);
    *file = (struct memory_file){identity->pid, identity->uid, identity->start_ns, .fd = -1};
    g_strlcpy(file->name, identity->name, sizeof file->name);
    return file;
}

void memory_file_free(void *file)
{
    fd_close(&((struct memory_file *)file)->fd);
    g_free(file);
}

/* It does not ask the file system, which may be hung. */
static struct statx find_file(uint32_t pid, const char *name)
{
    g_autofree char *path = procfs_path(pid, "%s", name);
    struct statx status = {0};
    statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &status);
    return status;
}

static uint64_t script_file_id(uint32_t pid)
{
    struct statx own = find_file(pid, "root");
    struct statx first = find_file(1, "root");
    /* A mount belongs to one namespace, so this compares the namespaces too. */
    if (own.stx_ino && own.stx_ino == first.stx_ino && own.stx_mnt_id == first.stx_mnt_id)
        return 0;
    return (uint64_t)(find_file(pid, "ns/mnt").stx_ino ?: 1) << 32 | (uint32_t)own.stx_ino;
}

/* The descriptor belongs to the program that the process ran when it was opened. So the process is
 * checked after that, and its start time last. */
void memory_file_open(void *data)
{
    struct memory_file *file = data;
    g_autofree char *path = procfs_path(file->pid, "mem");
    scoped_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    file->is_forbidden = fd < 0 && (errno == EACCES || errno == EPERM);
    file->file_id = script_file_id(file->pid);

    struct procfs_status status;
    struct procfs_origin origin;
    if (fd < 0 || !procfs_read_status(file->pid, &status) || status.effective_uid != file->uid ||
        strcmp(status.name, file->name) != 0)
        return;
    enum procfs_dumpable dumpable = procfs_read_dumpable(&status);
    file->is_forbidden = dumpable == PROCFS_NOT_DUMPABLE;
    if (dumpable == PROCFS_DUMPABLE && procfs_read_origin(file->pid, 0, &origin) &&
        ABS(origin.start_ns - file->start_ns) <= 2 * START_RESOLUTION_NS)
        file->fd = g_steal_fd(&fd);
}
