/* x86-64's page tables, as far as BPF needs them to find a process's page in the kernel's direct
 * map, which is its mapping of all physical memory. */
#pragma once

#include <bpf/bpf_helpers.h>

#define PAGE_LEVELS_MAX 5
#define PAGE_TABLE_ENTRIES 512
#define ENTRY_PRESENT 0x1
#define ENTRY_UNCACHED 0x18 /* a device's memory */
#define ENTRY_HUGE 0x80
/* Without ENTRY_PRESENT: the page is there, but NUMA balancing wants to notice its next use. The
 * kernel inverts the address in such an entry. */
#define ENTRY_WITHHELD 0x100
/* Linux puts no memory above 64 TiB with four levels. Higher bits may mark encrypted memory. */
#define ENTRY_ADDRESS_BITS 0x3ffffffff000ull

/* The direct map begins at a random multiple of this, in this slot of the top table or a later one.
 */
#define DIRECT_MAP_ALIGNMENT (1ull << 30)
#define DIRECT_MAP_FIRST_SLOT 273

/* `task_size` is that of any 64-bit process. */
static __always_inline __u32 page_levels(__u64 task_size)
{
    return task_size >> 47 ? 5 : 4;
}

/* Returns how many of an address's low bits a table at that level leaves to those below. The lowest
 * level is 1. */
static __always_inline __u32 page_shift(__u32 level)
{
    return 3 + 9 * level;
}

static __always_inline __u64 read_page_entry(__u64 table, __u64 slot)
{
    __u64 entry;
    bpf_probe_read_kernel(&entry, sizeof entry, (void *)(table + slot * sizeof entry));
    return entry;
}

/* Returns the physical address, or 0 unless the page is resident and is ordinary memory. */
static __always_inline __u64 physical_address(__u64 table, __u32 levels, __u64 direct_map,
                                              __u64 address)
{
    if (address >> (page_shift(levels + 1) - 1))
        return 0;
#pragma unroll
    for (__u32 level = PAGE_LEVELS_MAX; level > 0; level--) {
        if (level > levels)
            continue;
        __u64 entry = read_page_entry(table, (address >> page_shift(level)) % PAGE_TABLE_ENTRIES);
        if (!(entry & (ENTRY_PRESENT | ENTRY_WITHHELD)) || entry & ENTRY_UNCACHED)
            return 0;
        __u64 page = (entry ^ ((entry & ENTRY_PRESENT) - 1)) & ENTRY_ADDRESS_BITS;
        __u64 offset_bits = (1ull << page_shift(level)) - 1;
        if (level == 1 || entry & ENTRY_HUGE)
            return (page & ~offset_bits) | (address & offset_bits);
        table = direct_map + page;
    }
    return 0;
}

/* Returns an address at or below the start of the direct map, with nothing mapped between the two.
 * The first page of physical memory is always mapped. */
static __always_inline __u64 direct_map_floor(__u64 table, __u32 levels)
{
    __u64 slot = DIRECT_MAP_FIRST_SLOT;
    while (slot < PAGE_TABLE_ENTRIES && !(read_page_entry(table, slot) & ENTRY_PRESENT))
        slot++;
    __u64 floor = (slot - PAGE_TABLE_ENTRIES) << page_shift(levels);
    __u64 nearest = (table - ENTRY_ADDRESS_BITS) & -DIRECT_MAP_ALIGNMENT;
    return floor > nearest ? floor : nearest;
}
