#include "daemon/os/path-fd.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "common/clock.h"
#include "daemon/os/procfs/process.h"

/* openat2 gives up with EAGAIN when anything on the machine is renamed while it follows "..". */
#define RESOLVE_ATTEMPTS 8

int path_fd_of_own_root(void)
{
    return open("/", O_PATH | O_CLOEXEC);
}

int path_fd_open_in_root(int root_fd, const char *path, int flags)
{
    struct open_how how = {
        .flags = O_PATH | O_CLOEXEC | flags,
        .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
    };
    for (int attempt = 0; root_fd >= 0 && attempt < RESOLVE_ATTEMPTS; attempt++) {
        int fd = syscall(SYS_openat2, root_fd, path, &how, sizeof how);
        if (fd >= 0 || errno != EAGAIN)
            return fd;
    }
    return -1;
}

int path_fd_reopen(int path_fd)
{
    g_autofree char *path = procfs_path(0, "fd/%d", path_fd);
    /* With O_NONBLOCK, the open does not wait for another process's lease on the file. */
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static int64_t to_ns(struct statx_timestamp time)
{
    /* A file's owner can set any time at all, so the arithmetic is unsigned and may wrap. */
    return (int64_t)((uint64_t)time.tv_sec * NS_PER_S + time.tv_nsec);
}

bool path_fd_version(int path_fd, struct file_version *version)
{
    struct statx status;
    if (statx(path_fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &status) < 0)
        return false;
    *version = (struct file_version){
        .device = makedev(status.stx_dev_major, status.stx_dev_minor),
        .inode = status.stx_ino,
        .size = status.stx_size,
        .modified_ns = to_ns(status.stx_mtime),
        .changed_ns = to_ns(status.stx_ctime),
        .owner_uid = status.stx_uid,
        .mode = status.stx_mode,
        .link_count = status.stx_nlink,
    };
    return S_ISREG(status.stx_mode);
}

bool path_fd_is_deleted(int path_fd)
{
    struct file_version version = {.link_count = 1};
    path_fd_version(path_fd, &version);
    return version.link_count == 0;
}

uint64_t path_fd_file_system(int path_fd)
{
    struct statfs status;
    return fstatfs(path_fd, &status) == 0 ? (uint32_t)status.f_type : 0;
}

uint64_t path_fd_mount_id(int path_fd)
{
    struct statx status;
    bool is_known =
        statx(path_fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &status) == 0 &&
        status.stx_mask & STATX_MNT_ID;
    return is_known ? status.stx_mnt_id : 0;
}

bool path_fd_is_own_root(int root_fd)
{
    struct statx theirs;
    struct statx ours;
    unsigned mask = STATX_INO | STATX_MNT_ID;
    return statx(root_fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, mask, &theirs) == 0 &&
           statx(AT_FDCWD, "/", AT_STATX_DONT_SYNC, mask, &ours) == 0 &&
           theirs.stx_mnt_id == ours.stx_mnt_id && theirs.stx_ino == ours.stx_ino;
}

int path_fd_duplicate(int path_fd)
{
    return path_fd < 0 ? -1 : fcntl(path_fd, F_DUPFD_CLOEXEC, 0);
}

bool file_version_equal(const struct file_version *a, const struct file_version *b)
{
    return a->device == b->device && a->inode == b->inode && a->size == b->size &&
           a->modified_ns == b->modified_ns && a->changed_ns == b->changed_ns;
}
