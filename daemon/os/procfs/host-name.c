#include "daemon/os/procfs/host-name.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "common/scoped.h"
#include "daemon/os/procfs/process.h"

struct procfs_host_name procfs_read_host_name(uint32_t pid)
{
    struct procfs_host_name result = {0};
    g_autofree char *path = procfs_path(pid, "ns/uts");
    scoped_fd int other_fd = open(path, O_RDONLY | O_CLOEXEC);
    scoped_fd int own_fd = open("/proc/thread-self/ns/uts", O_RDONLY | O_CLOEXEC);
    struct stat other;
    struct stat own;
    if (other_fd < 0 || own_fd < 0 || fstat(other_fd, &other) < 0 || fstat(own_fd, &own) < 0)
        return result;
    bool must_join = other.st_ino != own.st_ino;
    /* Joining its own namespace first shows that the thread will be allowed back. */
    if (must_join && (setns(own_fd, CLONE_NEWUTS) < 0 || setns(other_fd, CLONE_NEWUTS) < 0))
        return result;
    struct utsname names;
    uname(&names);
    if (must_join)
        setns(own_fd, CLONE_NEWUTS);
    result.uts_namespace = other.st_ino;
    g_strlcpy(result.name, names.nodename, sizeof result.name);
    return result;
}
