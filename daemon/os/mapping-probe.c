#include "daemon/os/mapping-probe.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "common/scoped.h"
#include "daemon/os/procfs/maps.h"

/* The first fields of a PERF_RECORD_MMAP2. */
struct mapping_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t start, size, offset;
    uint32_t major, minor;
    uint64_t inode;
};

static bool matches_in_proc(int fd, uint64_t device, uint64_t inode)
{
    void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
    if (page == MAP_FAILED)
        return false;
    struct procfs_mapping mapping;
    bool is_found = procfs_find_mapping(0, (uintptr_t)page, &mapping);
    munmap(page, 1);
    return is_found && mapping.device == device && mapping.inode == inode;
}

/* Opens a perf event on this thread, maps the file, and reads the record of that mapping. */
static bool matches_in_perf(int fd, uint64_t device, uint64_t inode)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .exclude_kernel = 1,
        .mmap_data = 1,
        .mmap2 = 1,
    };
    scoped_fd int event =
        syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    size_t page_bytes = getpagesize();
    size_t ring_bytes = 3 * page_bytes;
    struct perf_event_mmap_page *ring =
        mmap(NULL, ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
    if (ring == MAP_FAILED)
        return false;

    /* Skips the record that the mmap() of the ring itself has caused. */
    uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
    const struct mapping_record *record = (const void *)((char *)ring + page_bytes + head);
    void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
    bool matches = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE) > head &&
                   record->header.type == PERF_RECORD_MMAP2 && record->inode == inode &&
                   makedev(record->major, record->minor) == device;
    if (page != MAP_FAILED)
        munmap(page, 1);
    munmap(ring, ring_bytes);
    return matches;
}

bool mapping_probe_matches(int fd, uint64_t device, uint64_t inode)
{
    /* On some kernels, /proc shows the overlay's inode and perf shows the inode in the layer. */
    return matches_in_proc(fd, device, inode) || matches_in_perf(fd, device, inode);
}
