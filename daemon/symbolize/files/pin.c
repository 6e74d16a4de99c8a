#include "daemon/symbolize/files/pin.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "common/clock.h"
#include "common/scoped.h"

/* openat2 gives up with EAGAIN when anything on the machine is renamed while it follows "..". */
#define RESOLVE_ATTEMPTS 8

int pin_process_root(uint32_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/root", pid);
    return open(path, O_PATH | O_CLOEXEC);
}

int pin_own_root(void)
{
    return open("/", O_PATH | O_CLOEXEC);
}

int pin_in_root(int root_fd, const char *path, int flags)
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

int pin_open(int pin_fd)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", pin_fd);
    /* O_NONBLOCK: do not wait for someone's lease. */
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static int64_t to_ns(struct statx_timestamp time)
{
    /* A file's owner can set any time at all. */
    return (int64_t)((uint64_t)time.tv_sec * NS_PER_S + time.tv_nsec);
}

bool pin_stamp(int pin_fd, struct file_stamp *stamp)
{
    struct statx status;
    if (statx(pin_fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &status) < 0)
        return false;
    *stamp = (struct file_stamp){
        .device = makedev(status.stx_dev_major, status.stx_dev_minor),
        .inode = status.stx_ino,
        .size = status.stx_size,
        .modified_ns = to_ns(status.stx_mtime),
        .changed_ns = to_ns(status.stx_ctime),
        .owner_uid = status.stx_uid,
        .mode = status.stx_mode,
    };
    return S_ISREG(status.stx_mode);
}

bool pin_peek(uint32_t pid, const char *path, struct file_stamp *stamp)
{
    struct open_how how = {
        .flags = O_PATH | O_CLOEXEC,
        .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS | RESOLVE_CACHED,
    };
    scoped_fd int root = pid ? pin_process_root(pid) : pin_own_root();
    scoped_fd int fd = root < 0 ? -1 : syscall(SYS_openat2, root, path, &how, sizeof how);
    return fd >= 0 && pin_stamp(fd, stamp);
}

bool pin_is_on_btrfs(int pin_fd)
{
    struct statfs status;
    return fstatfs(pin_fd, &status) == 0 && status.f_type == BTRFS_SUPER_MAGIC;
}

bool pin_is_own_root(int root_fd)
{
    struct statx theirs;
    struct statx ours;
    unsigned mask = STATX_INO | STATX_MNT_ID;
    return statx(root_fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, mask, &theirs) == 0 &&
           statx(AT_FDCWD, "/", AT_STATX_DONT_SYNC, mask, &ours) == 0 &&
           theirs.stx_mnt_id == ours.stx_mnt_id && theirs.stx_ino == ours.stx_ino;
}

bool pin_is_on_system_root(int pin_fd)
{
    struct statx file;
    struct statx root;
    /* Not our own root, which a service's sandbox mounts anew. */
    return statx(pin_fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &file) == 0 &&
           statx(AT_FDCWD, "/proc/1/root", AT_STATX_DONT_SYNC, STATX_MNT_ID, &root) == 0 &&
           file.stx_mask & STATX_MNT_ID && file.stx_mnt_id == root.stx_mnt_id;
}

int pin_duplicate(int pin_fd)
{
    return pin_fd < 0 ? -1 : fcntl(pin_fd, F_DUPFD_CLOEXEC, 0);
}

bool file_stamp_equal(const struct file_stamp *a, const struct file_stamp *b)
{
    return a->device == b->device && a->inode == b->inode && a->size == b->size &&
           a->modified_ns == b->modified_ns && a->changed_ns == b->changed_ns;
}
