/*
 * Reads another process's memory by walking its page tables. Unlike the kernel's helper for that,
 * it takes none of the process's locks, and never faults a page in. So it cannot delay the process,
 * swap anything in, or hang on a dead file system. A page that is not resident cannot be read.
 *
 * Without a lock, a page or a table can be freed at any moment and hold someone else's data. So the
 * walk obeys the processor's rule: what it has read counts only until the next flush of the TLB.
 */
#pragma once

#include <arch-pages.h>

#include "daemon/capture/bpf/at-most.h"
#include "daemon/capture/bpf/capture.h"
#include "daemon/capture/bpf/mapping-tree.h"

#define REMOTE_READ_MAX_BYTES CAPTURE_PART_MAX_BYTES
/* How often one read may begin a page again, because of a flush. */
#define REMOTE_READ_RETRIES 4
#define DIRECT_MAP_PLACES (1 << 17)
#define VM_READ 0x1

/* Only one task runs these programs, so their state is global. */
__u64 direct_map; /* where the kernel maps physical address 0; 0 while that is unknown */
__u64 page_encryption;
__u32 page_table_levels;
struct {
    struct task_struct *task; /* NULL for the running task */
    struct mm_struct *memory;
    __u64 top_table;
    __u32 switches;
} remote;
struct {
    __u64 flushes; /* when the walk began */
    __u64 entry;   /* the last one that it read */
    const __u64 *entry_address;
    __u32 level; /* of that entry */
} walk;
struct {
    __u64 address;
    __u64 size;
    __u64 copied;
    const __u8 *result; /* `bytes`, or NULL after a failure */
    __u8 bytes[REMOTE_READ_MAX_BYTES + CAPTURE_PAGE_BYTES];
} remote_read;

/* Later reads are of this task, for as long as it stays off the CPU with so many switches. */
static __always_inline void choose_remote(struct task_struct *task, __u32 switches)
{
    struct mm_struct *memory = BPF_CORE_READ(task, mm);
    remote.task = task;
    remote.switches = switches;
    remote.memory = memory;
    remote.top_table = (__u64)BPF_CORE_READ(memory, pgd);
}

/* A task must run to exit or to exec. Until then, its mm_struct and its top table stay its own. */
static __always_inline int has_remote_run(void)
{
    struct task_struct *task = remote.task;
    return task &&
           (BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) ||
            (__u32)(BPF_CORE_READ(task, nvcsw) + BPF_CORE_READ(task, nivcsw)) != remote.switches);
}

static __always_inline int may_remote_read(__u64 address)
{
    const struct vm_area_struct *mapping = find_mapping(remote.memory, address);
    return mapping && BPF_CORE_READ(mapping, vm_flags) & VM_READ;
}

static __always_inline int is_walk_stale(void)
{
    struct mm_struct *memory = remote.memory;
    return tlb_flushes(&memory->context) != walk.flushes;
}

/* Returns the physical address, or 0 unless the page is resident, is ordinary memory, and may be
 * read by the process. */
static __always_inline __u64 find_resident_page(__u64 address)
{
    if (!direct_map || !is_user_address(address, page_table_levels))
        return 0;
    const __u64 *table = (void *)remote.top_table;
    enum entry_kind kind = ENTRY_IS_UNREADABLE;
#pragma unroll
    for (__u32 level = PAGE_LEVELS_MAX; level > 0; level--) {
        if (level > page_table_levels)
            continue;
        walk.level = level;
        walk.entry_address = table + (address >> page_shift(level)) % PAGE_TABLE_ENTRIES;
        walk.entry = read_kernel_word(walk.entry_address);
        if (is_walk_stale())
            return 0;
        kind = entry_kind(walk.entry, level, page_encryption);
        if (kind != ENTRY_IS_TABLE)
            break;
        table = (void *)(direct_map + entry_table(walk.entry));
    }
    return kind == ENTRY_IS_PAGE || (kind == ENTRY_IS_WITHHELD_PAGE && may_remote_read(address))
               ? entry_translate(walk.entry, walk.level, address)
               : 0;
}

/* Returns 1 once `remote_read` is complete, -1 if it cannot be, and otherwise 0. It is global, so
 * that the verifier checks it only once. It calls no function, because older kernels allow only 8
 * frames. */
__noinline int copy_next_resident_page(void)
{
    struct mm_struct *memory = remote.memory;
    walk.flushes = tlb_flushes(&memory->context);
    if (has_remote_run())
        return -1;
    __u64 copied = at_most(remote_read.copied, REMOTE_READ_MAX_BYTES);
    __u64 address = remote_read.address + copied;
    __u64 physical = find_resident_page(address);
    __u64 size = CAPTURE_PAGE_BYTES - address % CAPTURE_PAGE_BYTES;
    __u64 left = remote_read.size - copied;
    size = at_most(size < left ? size : left, CAPTURE_PAGE_BYTES);
    /* A withheld page is in no TLB, so it can be freed without a flush. Its entry then changes. */
    int is_copied =
        physical &&
        !bpf_probe_read_kernel(remote_read.bytes + copied, size, (void *)(direct_map + physical)) &&
        !((read_kernel_word(walk.entry_address) ^ walk.entry) & ~ENTRY_USE_BITS);
    if (is_walk_stale())
        return 0;
    if (!is_copied || has_remote_run())
        return -1;
    remote_read.copied = copied + size;
    return remote_read.copied >= remote_read.size;
}

/* Sets `remote_read.result`. */
__noinline int copy_resident_pages(__u64 address, __u64 size)
{
    remote_read.address = address;
    remote_read.size = size;
    remote_read.copied = 0;
    int result = size > REMOTE_READ_MAX_BYTES ? -1 : 0;
#pragma nounroll
    for (int i = 0;
         i <= REMOTE_READ_MAX_BYTES / CAPTURE_PAGE_BYTES + REMOTE_READ_RETRIES && !result; i++)
        result = copy_next_resident_page();
    remote_read.result = result > 0 ? remote_read.bytes : 0;
    return 0;
}

/* The task must be that of choose_remote(). On failure it writes zeros. It has no branch, which the
 * verifier would follow for each of the many callers. */
static __always_inline long read_remote(void *to, __u32 size, __u64 address,
                                        struct task_struct *task)
{
    copy_resident_pages(address, size);
    return bpf_probe_read_kernel(to, size, remote_read.result);
}

/* The first page of physical memory is always mapped. */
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
    choose_remote(task, 0);
    remote.task = 0;
    const __u64 *table = (void *)remote.top_table;
    __u64 slot = DIRECT_MAP_FIRST_SLOT;
    while (slot < PAGE_TABLE_ENTRIES - 1 && !(read_kernel_word(table + slot) & ENTRY_PRESENT))
        slot++;
    page_encryption = entry_encryption(read_kernel_word(table + slot));
    page_table_levels = page_levels(task->mm->task_size);
    direct_map = direct_map_floor((__u64)table, slot, page_table_levels);
    bpf_loop(DIRECT_MAP_PLACES, try_direct_map, 0, 0);
    __u64 word;
    if (read_remote(&word, sizeof word, address, task) || word != expected)
        direct_map = 0;
}
