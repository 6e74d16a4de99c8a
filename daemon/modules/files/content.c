#include "daemon/modules/files/content.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/scoped.h"
#include "daemon/os/path-fd.h"
#include "daemon/os/procfs/maps.h"

#define FINGERPRINT_BYTES 4096
#define BLOCK_BYTES (128u << 10)
#define COPY_LIMIT_NS NS_PER_S

static int compare_starts(const void *left, const void *right)
{
    uint64_t a = ((const struct byte_range *)left)->start;
    uint64_t b = ((const struct byte_range *)right)->start;
    return (a > b) - (a < b);
}

uint64_t content_normalize_ranges(GArray *ranges, uint64_t file_bytes)
{
    g_array_sort(ranges, compare_starts);
    struct byte_range *list = (struct byte_range *)ranges->data;
    uint64_t mask = getpagesize() - 1;
    uint64_t covered = 0;
    uint64_t total = 0;
    guint kept = 0;
    for (guint i = 0; i < ranges->len; i++) {
        uint64_t start = MAX(list[i].start & ~mask, covered);
        uint64_t end = (MIN(list[i].end, file_bytes) + mask) & ~mask;
        if (start >= end)
            continue;
        if (kept == 0 || start > covered)
            list[kept++].start = start;
        list[kept - 1].end = MIN(end, file_bytes);
        total += end - start;
        covered = end;
    }
    g_array_set_size(ranges, kept);
    return total;
}

uint64_t content_fingerprint(int fd)
{
    uint8_t bytes[FINGERPRINT_BYTES];
    ssize_t size = pread(fd, bytes, sizeof bytes, 0);
    uint64_t hash = UINT64_C(0xcbf29ce484222325); /* FNV-1a */
    for (ssize_t i = 0; i < size; i++)
        hash = (hash ^ bytes[i]) * UINT64_C(0x100000001b3);
    return hash;
}

static int new_memfd(void)
{
    return memfd_create("profd-binary", MFD_CLOEXEC | MFD_ALLOW_SEALING);
}

static bool seal(int fd)
{
    return fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0;
}

int content_copy(int fd, uint64_t file_bytes, const GArray *ranges, const char *guard)
{
    scoped_fd int copy = new_memfd();
    if (copy < 0 || ftruncate(copy, (off_t)file_bytes) < 0)
        return -1;
    char block[BLOCK_BYTES];
    int64_t deadline_ns = clock_boot_ns() + COPY_LIMIT_NS;
    for (guint i = 0; i < ranges->len; i++) {
        const struct byte_range *range = &g_array_index(ranges, struct byte_range, i);
        for (uint64_t at = range->start; at < range->end;) {
            struct stat status;
            errno = clock_boot_ns() > deadline_ns ? ETIME : 0;
            if (errno || (*guard && lstat(guard, &status) < 0))
                return -1;
            ssize_t count = pread(fd, block, MIN(sizeof block, range->end - at), (off_t)at);
            if (count <= 0 || pwrite(copy, block, count, (off_t)at) != count)
                return -1;
            at += count;
        }
    }
    return seal(copy) ? g_steal_fd(&copy) : -1;
}

int content_copy_whole(int path_fd, uint64_t file_bytes)
{
    scoped_fd int fd = path_fd_reopen(path_fd);
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(struct byte_range));
    g_array_append_vals(ranges, &(struct byte_range){0, file_bytes}, 1);
    return fd < 0 ? -1 : content_copy(fd, file_bytes, ranges, "");
}

int content_copy_vdso(void)
{
    struct procfs_mapping vdso;
    if (!procfs_find_mapping(0, getauxval(AT_SYSINFO_EHDR), &vdso))
        return -1;
    scoped_fd int copy = new_memfd();
    ssize_t size = (ssize_t)(vdso.end - vdso.start);
    return write(copy, (const void *)vdso.start, size) == size && seal(copy) ? g_steal_fd(&copy)
                                                                             : -1;
}
