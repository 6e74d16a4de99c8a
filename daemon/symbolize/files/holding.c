#include "daemon/symbolize/files/holding.h"

#include <glib.h>

#include "common/clock.h"
#include "common/scoped.h"
#include "daemon/symbolize/files/content.h"

#define FRESH_NS (600 * NS_PER_S)

static bool is_fresh(const struct file_stamp *stamp)
{
    return stamp->modified_ns > clock_unix_ns() - FRESH_NS;
}

void holding_find(struct holding *holding, const struct mapped_file *file, bool may_copy)
{
    struct file_stamp stamp;
    scoped_fd int root = mapped_file_pin_root(file);
    scoped_fd int pin = mapped_file_pin(file, &stamp);
    scoped_fd int fd = pin < 0 ? -1 : pin_open(pin);
    if (fd < 0)
        return;

    scoped_fd int copy = -1;
    if (may_copy && is_fresh(&stamp) && stamp.size <= HOLDING_COPY_MAX_BYTES)
        copy = content_copy(fd, stamp.size);
    uint64_t fingerprint = content_fingerprint(fd);

    struct file_stamp after;
    if (!pin_stamp(pin, &after) || after.modified_ns != stamp.modified_ns)
        return;
    *holding = (struct holding){g_steal_fd(&pin), g_steal_fd(&root), g_steal_fd(&copy), stamp,
                                fingerprint};
}

bool holding_is_harmless(const struct holding *holding)
{
    return !is_fresh(&holding->stamp) && pin_is_on_system_root(holding->pin_fd) &&
           (holding->root_fd < 0 || pin_is_on_system_root(holding->root_fd));
}

/* Deleting, renaming and chmod change a stamp and leave the content. So does touch, but only a
 * build-id can vouch for that. */
static bool has_same_content(const struct holding *holding, int fd, bool has_build_id,
                             const struct file_stamp *stamp)
{
    if (file_stamp_equal(stamp, &holding->stamp))
        return true;
    return stamp->size == holding->stamp.size &&
           (has_build_id || stamp->modified_ns == holding->stamp.modified_ns) &&
           content_fingerprint(fd) == holding->fingerprint;
}

int holding_open(const struct holding *holding, const struct mapped_file *file, bool has_build_id,
                 struct file_stamp *stamp)
{
    if (holding->copy_fd >= 0) {
        *stamp = holding->stamp;
        return pin_open(holding->copy_fd);
    }

    /* Here the stamp says whether it is the same file, not the time at which it was mapped. */
    struct mapped_file timeless = *file;
    timeless.mapped_ns = 0;
    scoped_fd int found = holding->pin_fd < 0 ? mapped_file_pin(&timeless, stamp) : -1;
    int pin = MAX(holding->pin_fd, found);
    scoped_fd int fd = pin < 0 ? -1 : pin_open(pin);
    if (fd < 0 || !pin_stamp(pin, stamp) || !has_same_content(holding, fd, has_build_id, stamp))
        return -1;
    return g_steal_fd(&fd);
}

struct holding holding_duplicate(const struct holding *holding)
{
    return (struct holding){pin_duplicate(holding->pin_fd), pin_duplicate(holding->root_fd),
                            pin_duplicate(holding->copy_fd), holding->stamp, holding->fingerprint};
}

unsigned holding_count_descriptors(const struct holding *holding)
{
    return (holding->pin_fd >= 0) + (holding->root_fd >= 0) + (holding->copy_fd >= 0);
}

void holding_close(struct holding *holding)
{
    fd_close(&holding->pin_fd);
    fd_close(&holding->root_fd);
    fd_close(&holding->copy_fd);
}
