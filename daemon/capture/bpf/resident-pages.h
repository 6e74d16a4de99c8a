/*
 * Reads another process's memory by walking its page tables. Unlike the kernel's helper for that,
 * it takes none of the process's locks, and never faults a page in. So it cannot delay the process,
 * swap anything in, or hang on a dead file system. A page that is not resident cannot be read.
 */
#pragma once

#include <arch-pages.h>

#include "daemon/capture/bpf/at-most.h"
#include "daemon/capture/bpf/capture.h"
#include "daemon/capture/bpf/kernel-types.h"

#define REMOTE_READ_MAX_BYTES CAPTURE_PART_MAX_BYTES
#define DIRECT_MAP_PLACES (1 << 17)

/* Only one task runs these programs, so their state is global. */
__u64 direct_map; /* where the kernel maps physical address 0; 0 while that is unknown */
__u32 page_table_levels;
__u64 remote_table; /* the top page table of the process that is read */
struct {
    __u64 address;
    __u64 size;
    __u64 copied;
    __u8 bytes[REMOTE_READ_MAX_BYTES + CAPTURE_PAGE_BYTES];
} remote_read;

/* It is global, so that the verifier checks it only once. */
__noinline __u64 find_resident_page(__u64 address)
{
    return direct_map ? physical_address(remote_table, page_table_levels, direct_map, address) : 0;
}

/* Returns 1 once `remote_read` is complete, -1 if it cannot be, and otherwise 0. */
__noinline int copy_next_resident_page(void)
{
    __u64 copied = at_most(remote_read.copied, REMOTE_READ_MAX_BYTES);
    __u64 address = remote_read.address + copied;
    __u64 size = CAPTURE_PAGE_BYTES - address % CAPTURE_PAGE_BYTES;
    __u64 left = remote_read.size - copied;
    size = at_most(size < left ? size : left, CAPTURE_PAGE_BYTES);
    __u64 physical = find_resident_page(address);
    /* The second walk shows that the page was not given to another process during the copy. */
    if (!physical ||
        bpf_probe_read_kernel(remote_read.bytes + copied, size, (void *)(direct_map + physical)) ||
        find_resident_page(address) != physical)
        return -1;
    remote_read.copied = copied + size;
    return remote_read.copied >= remote_read.size;
}

__noinline int copy_resident_pages(__u64 address, __u64 size)
{
    remote_read.address = address;
    remote_read.size = size;
    remote_read.copied = 0;
    int result = size > REMOTE_READ_MAX_BYTES ? -1 : 0;
#pragma nounroll
    for (int i = 0; i <= REMOTE_READ_MAX_BYTES / CAPTURE_PAGE_BYTES && !result; i++)
        result = copy_next_resident_page();
    return result > 0;
}

/* Reads from `remote_table`, which must be the task's. On failure it writes zeros. */
static __always_inline long read_remote(void *to, __u32 size, __u64 address,
                                        struct task_struct *task)
{
    return bpf_probe_read_kernel(to, size,
                                 copy_resident_pages(address, size) ? remote_read.bytes : 0);
}

static long try_direct_map(__u32 index, void *nothing)
{
    __u8 byte;
    if (!bpf_probe_read_kernel(&byte, sizeof byte, (void *)direct_map))
        return 1;
    direct_map += DIRECT_MAP_ALIGNMENT;
    return 0;
}

/* Finds the direct map, whose symbol most kernels do not publish. The result counts only if the
 * word at `address` of the running task can be read through it, and is `expected`. */
static __always_inline void find_direct_map(__u64 address, __u64 expected)
{
    struct task_struct *task = bpf_get_current_task_btf();
    remote_table = (__u64)BPF_CORE_READ(task, mm, pgd);
    page_table_levels = page_levels(task->mm->task_size);
    direct_map = direct_map_floor(remote_table, page_table_levels);
    bpf_loop(DIRECT_MAP_PLACES, try_direct_map, 0, 0);
    __u64 word;
    if (read_remote(&word, sizeof word, address, task) || word != expected)
        direct_map = 0;
}
