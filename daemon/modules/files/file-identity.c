#include "daemon/modules/files/file-identity.h"

#include <linux/magic.h>

#include "common/clock.h"
#include "common/scoped.h"
#include "daemon/modules/file-id.h"
#include "daemon/modules/files/content.h"

#define FRESH_NS (600 * NS_PER_S)

bool file_identity_read(const struct found_file *found, struct file_identity *identity)
{
    scoped_fd int fd = pin_open(found->pin_fd);
    if (fd < 0)
        return false;
    *identity = (struct file_identity){found->stamp, content_fingerprint(fd),
                                       pin_file_system(found->pin_fd)};
    struct file_stamp after;
    return pin_stamp(found->pin_fd, &after) && after.modified_ns == found->stamp.modified_ns;
}

bool file_identity_is_on_overlay(const struct file_identity *identity)
{
    return identity->file_system == OVERLAYFS_SUPER_MAGIC;
}

bool file_identity_is_fresh(const struct file_identity *identity)
{
    return identity->stamp.modified_ns > clock_unix_ns() - FRESH_NS;
}

int file_identity_open(const struct file_identity *identity, int pin_fd, bool has_build_id,
                       struct file_stamp *stamp)
{
    scoped_fd int fd = pin_fd < 0 ? -1 : pin_open(pin_fd);
    if (fd < 0 || !pin_stamp(pin_fd, stamp))
        return -1;
    /* Deleting, renaming and chmod change a stamp and leave the content. So does touch, but only a
     * build-id can vouch for that. */
    const struct file_stamp *known = &identity->stamp;
    bool may_be_touched = has_build_id && stamp->device == known->device;
    bool is_same = stamp->size == known->size &&
                   (may_be_touched || stamp->modified_ns == known->modified_ns) &&
                   content_fingerprint(fd) == identity->fingerprint;
    return is_same ? g_steal_fd(&fd) : -1;
}

uint64_t file_identity_hash(const struct file_identity *identity)
{
    const struct file_stamp *stamp = &identity->stamp;
    /* Not the device, whose number can differ after a reboot. */
    const uint64_t parts[] = {stamp->inode, stamp->size, stamp->modified_ns, stamp->changed_ns,
                              stamp->owner_uid};
    uint64_t hash = identity->fingerprint;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        hash = file_id_mix(hash, parts[i]);
    return hash;
}
