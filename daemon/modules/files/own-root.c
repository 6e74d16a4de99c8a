#include "daemon/modules/files/own-root.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>

#include "daemon/modules/files/content.h"
#include "daemon/os/procfs/mount-info.h"

uint64_t own_root_device(void)
{
    scoped_fd int root = path_fd_of_own_root();
    scoped(mount_info) mount = mount_info_find(0, root);
    struct stat status;
    /* In a chroot, mountinfo does not list the root's mount. */
    return mount ? mount->device : fstat(root, &status) == 0 ? status.st_dev : 0;
}

bool own_root_is_root_of(const struct file_mapper *mapper)
{
    uint32_t task;
    scoped_fd int theirs = file_mapper_find_root(mapper, &task);
    scoped_fd int ours = path_fd_of_own_root();
    struct file_version their_version = {0};
    struct file_version our_version = {0};
    path_fd_version(theirs, &their_version);
    path_fd_version(ours, &our_version);
    return theirs < 0 ||
           (their_version.device == our_version.device && their_version.inode == our_version.inode);
}

/* Reopens the file on the mount of `root_fd`. A file handle is valid on any mount of its file
 * system. */
static int find_by_handle(int path_fd, int root_fd)
{
    g_autofree struct file_handle *handle = g_malloc(sizeof *handle + MAX_HANDLE_SZ);
    handle->handle_bytes = MAX_HANDLE_SZ;
    int mount_id;
    if (name_to_handle_at(path_fd, "", handle, &mount_id, AT_EMPTY_PATH) < 0)
        return -1;
    return open_by_handle_at(root_fd, handle, O_PATH | O_CLOEXEC);
}

int own_root_find(int path_fd)
{
    scoped_fd int root = open("/", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct file_version ours = {0};
    struct file_version theirs = {0};
    path_fd_version(root, &ours);
    path_fd_version(path_fd, &theirs);
    if (!ours.device || theirs.link_count == 0)
        return -1;

    bool is_same_device = ours.device == theirs.device;
    if (path_fd_mount_id(path_fd) != path_fd_mount_id(root))
        return is_same_device ? find_by_handle(path_fd, root) : -1;
    /* A btrfs subvolume has a device of its own. It is refused, because it can be deleted without
     * any of its files appearing deleted. */
    return is_same_device || path_fd_file_system(path_fd) != BTRFS_SUPER_MAGIC
               ? path_fd_duplicate(path_fd)
               : -1;
}

/* True if `path_fd`, a file in a layer, is the one that the overlay shows as `shown`. An overlay
 * reports the size, times and owner that the file has in its layer. */
static bool is_shown_as(int path_fd, const struct file_version *shown, uint64_t fingerprint)
{
    struct file_version version;
    if (path_fd < 0 || !path_fd_version(path_fd, &version) || version.size != shown->size ||
        version.modified_ns != shown->modified_ns || version.changed_ns != shown->changed_ns ||
        version.owner_uid != shown->owner_uid)
        return false;
    scoped_fd int fd = path_fd_reopen(path_fd);
    return fd >= 0 && content_fingerprint(fd) == fingerprint;
}

int own_root_find_in_layer(const struct found_file *found, const char *path, uint64_t fingerprint)
{
    scoped(mount_info) mount = mount_info_find(found->task, found->path_fd);
    g_autofree char *inner = mount ? mount_info_inner_path(mount, path) : NULL;
    scoped_fd int root = path_fd_of_own_root();
    for (guint i = 0; inner && i < mount->layers->len; i++) {
        g_autofree char *candidate = g_build_filename(mount->layers->pdata[i], inner, NULL);
        scoped_fd int fd = path_fd_open_in_root(root, candidate, O_NOFOLLOW);
        if (is_shown_as(fd, &found->version, fingerprint))
            return own_root_find(fd);
    }
    return -1;
}

int own_root_find_upper_layer(uint32_t task, int root_fd)
{
    if (path_fd_file_system(root_fd) != OVERLAYFS_SUPER_MAGIC)
        return -1;
    scoped(mount_info) mount = mount_info_find(task, root_fd);
    if (!mount || mount->layers->len == 0)
        return -1;
    g_autofree char *path = g_build_filename(mount->layers->pdata[0], mount->root, NULL);
    scoped_fd int root = path_fd_of_own_root();
    scoped_fd int fd = path_fd_open_in_root(root, path, 0);
    return fd < 0 ? -1 : own_root_find(fd);
}
