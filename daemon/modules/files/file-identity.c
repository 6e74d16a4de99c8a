#include "daemon/modules/files/file-identity.h"

#include <linux/magic.h>

#include "common/clock.h"
#include "common/scoped.h"
#include "daemon/modules/file-id.h"
#include "daemon/modules/files/content.h"

#define FRESH_NS (600 * NS_PER_S)

bool file_identity_read(const struct found_file *found, struct file_identity *identity)
{
    scoped_fd int fd = path_fd_reopen(found->path_fd);
    if (fd < 0)
        return false;
    *identity = (struct file_identity){found->version, content_fingerprint(fd),
                                       path_fd_file_system(found->path_fd)};
    struct file_version after;
    return path_fd_version(found->path_fd, &after) &&
           after.modified_ns == found->version.modified_ns;
}

bool file_identity_is_on_overlay(const struct file_identity *identity)
{
    return identity->file_system == OVERLAYFS_SUPER_MAGIC;
}

bool file_identity_is_fresh(const struct file_identity *identity)
{
    return identity->version.modified_ns > clock_unix_ns() - FRESH_NS;
}

int file_identity_open(const struct file_identity *identity, int path_fd, bool has_build_id,
                       struct file_version *version)
{
    scoped_fd int fd = path_fd < 0 ? -1 : path_fd_reopen(path_fd);
    if (fd < 0 || !path_fd_version(path_fd, version))
        return -1;
    /* The change time is ignored, because deleting, renaming and chmod alter it. touch also alters
     * the modification time. That is accepted only if the file has a build-id, since an equal
     * fingerprint then proves that the content is the same. */
    const struct file_version *known = &identity->version;
    bool may_be_touched = has_build_id && version->device == known->device;
    bool is_same = version->size == known->size &&
                   (may_be_touched || version->modified_ns == known->modified_ns) &&
                   content_fingerprint(fd) == identity->fingerprint;
    return is_same ? g_steal_fd(&fd) : -1;
}

uint64_t file_identity_hash(const struct file_identity *identity)
{
    const struct file_version *version = &identity->version;
    /* The device is left out, because its number can differ after a reboot. */
    const uint64_t parts[] = {version->inode, version->size, version->modified_ns,
                              version->changed_ns, version->owner_uid};
    uint64_t hash = identity->fingerprint;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        hash = file_id_mix(hash, parts[i]);
    return hash;
}
