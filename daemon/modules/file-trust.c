#include "daemon/modules/file-trust.h"

#include <fcntl.h>
#include <glib.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "common/scoped.h"
#include "daemon/os/path-fd.h"
#include "daemon/os/procfs/process.h"

#define ZFS_SUPER_MAGIC 0x2fc12fc1
#define SHARED_WRITE_BITS (S_IWGRP | S_IWOTH)
/* Flags in file_origin.writers, beside a group's id or a file's inode. */
#define WRITERS_GROUP (UINT64_C(1) << 62)
#define WRITERS_UNKNOWN (UINT64_C(1) << 63)

/* On FUSE and network file systems, a server decides who has access, whatever the mode says. */
static bool has_local_permissions(int fd)
{
    switch (path_fd_file_system(fd)) {
    case EXT4_SUPER_MAGIC:
    case XFS_SUPER_MAGIC:
    case BTRFS_SUPER_MAGIC:
    case F2FS_SUPER_MAGIC:
    case ZFS_SUPER_MAGIC:
    case TMPFS_MAGIC:
    case SQUASHFS_MAGIC:
    case EROFS_SUPER_MAGIC_V1:
    case OVERLAYFS_SUPER_MAGIC:
        return true;
    default:
        return false;
    }
}

/* Whether the mode bits alone say who has access. */
static bool has_plain_mode(int fd)
{
    g_autofree char *link = procfs_path(0, "fd/%d", fd);
    return has_local_permissions(fd) && getxattr(link, "system.posix_acl_access", NULL, 0) < 0 &&
           (errno == ENODATA || errno == ENOTSUP);
}

static bool grants_everyone(int fd, mode_t bits, struct stat *status)
{
    return has_plain_mode(fd) && fstat(fd, status) == 0 && (status->st_mode & bits) == bits;
}

/* Whether any user could open `file` at `path`, in our own mount namespace. A deleted file, a memfd
 * and a file that only another namespace shows are not at their paths. */
static bool is_public_at(const char *path, const struct stat *file)
{
    g_auto(GStrv) names = g_strsplit(path + 1, "/", -1);
    scoped_fd int fd = path_fd_of_own_root();
    struct stat status;
    for (char **name = names; *name; name++) {
        scoped_fd int folder = g_steal_fd(&fd);
        if (!grants_everyone(folder, S_IXGRP | S_IXOTH, &status))
            return false;
        fd = openat(folder, *name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    }
    return grants_everyone(fd, S_IRGRP | S_IROTH, &status) && status.st_dev == file->st_dev &&
           status.st_ino == file->st_ino;
}

static bool is_on_root_file_system(int fd, const struct stat *file)
{
    scoped_fd int root = path_fd_of_own_root();
    uint64_t mount_id = path_fd_mount_id(fd);
    struct stat status;
    return (fstat(root, &status) == 0 && status.st_dev == file->st_dev) ||
           (mount_id && mount_id == path_fd_mount_id(root));
}

/* Users can mount FUSE file systems, overlays and disk images whose files claim any owner. So the
 * origin of such a file also includes its device and the user who runs it. */
static struct file_origin unverified_origin(int fd, const struct stat *file, struct program_use use)
{
    struct file_origin origin = {file->st_uid, use.runner_uid, file->st_dev, 0};
    if (file->st_mode & S_IWOTH || (file->st_mode & S_IWGRP && !has_plain_mode(fd)))
        origin.writers = WRITERS_UNKNOWN | file->st_ino;
    else if (file->st_mode & S_IWGRP)
        origin.writers = WRITERS_GROUP | file->st_gid;
    /* World-readable files on overlays count as one device, or each container would need workers of
     * its own. But a program must not get another container's files as its debug files. */
    else if (file->st_mode & S_IROTH && !use.is_on_other_device &&
             path_fd_file_system(fd) == OVERLAYFS_SUPER_MAGIC)
        origin.device = 0;
    return origin;
}

/* If the owner or root runs a file, its origin is the owner: anyone else who could change the file
 * could already act as the owner. */
static bool is_vouched_for(const struct stat *file, struct program_use use)
{
    mode_t other_writers = file->st_mode & SHARED_WRITE_BITS;
    /* A child of root may have changed its uid unseen, and then run a file that it has written. */
    if (use.runner_uid == 0)
        return !other_writers;
    return use.runner_uid == file->st_uid && !(other_writers & ~use.mode);
}

struct file_trust file_trust_examine(int fd, struct program_use use)
{
    struct stat file;
    /* If nothing is known about the file, this result keeps it from every worker. */
    if (fstat(fd, &file) < 0)
        return (struct file_trust){.origin_count = ORIGINS_MANY, .has_private_file = true};
    g_autofree char *path = procfs_read_fd_path(0, fd);
    bool is_public =
        path && path[0] == '/' && has_local_permissions(fd) && is_public_at(path, &file);

    bool has_true_owner =
        is_on_root_file_system(fd, &file) || (is_public && g_str_has_prefix(path, "/usr/"));
    if (!is_vouched_for(&file, use) && (!has_true_owner || file.st_mode & SHARED_WRITE_BITS))
        return (struct file_trust){ORIGINS_ONE, unverified_origin(fd, &file, use), !is_public};
    if (is_public && file.st_uid == 0 && !(file.st_mode & SHARED_WRITE_BITS))
        return (struct file_trust){0};
    return (struct file_trust){ORIGINS_ONE, {file.st_uid, file.st_uid, 0, 0}, !is_public};
}

static bool origin_equal(const struct file_origin *a, const struct file_origin *b)
{
    return a->owner_uid == b->owner_uid && a->runner_uid == b->runner_uid &&
           a->device == b->device && a->writers == b->writers;
}

struct file_trust file_trust_merge(struct file_trust a, struct file_trust b)
{
    struct file_trust merged = a.origin_count >= b.origin_count ? a : b;
    if (a.origin_count == ORIGINS_ONE && b.origin_count == ORIGINS_ONE &&
        !origin_equal(&a.origin, &b.origin))
        merged = (struct file_trust){.origin_count = ORIGINS_MANY};
    merged.has_private_file = a.has_private_file || b.has_private_file;
    return merged;
}

bool file_trust_may_share(struct file_trust a, struct file_trust b)
{
    struct file_trust merged = file_trust_merge(a, b);
    return !merged.has_private_file || merged.origin_count != ORIGINS_MANY;
}

bool file_trust_equal(struct file_trust a, struct file_trust b)
{
    return a.origin_count == b.origin_count && origin_equal(&a.origin, &b.origin) &&
           a.has_private_file == b.has_private_file;
}
