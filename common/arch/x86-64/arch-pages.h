/* x86-64's page tables, as far as BPF needs them to find a process's page in the kernel's direct
 * map, which is its mapping of all physical memory. Nothing here reads memory. */
#pragma once

#include <linux/types.h>

#define PAGE_LEVELS_MAX 5
#define PAGE_TABLE_ENTRIES 512

#define ENTRY_PRESENT 0x1
#define ENTRY_USER 0x4
#define ENTRY_UNCACHED 0x18 /* a device's memory */
#define ENTRY_USE_BITS 0x60 /* "accessed" and "dirty", which the processor sets at any time */
#define ENTRY_HUGE 0x80
#define ENTRY_PROT_NONE 0x100 /* only without ENTRY_PRESENT; never set for swap or migration */
#define ENTRY_SPECIAL 0x200   /* a driver has chosen the page, or it is the shared page of zeros */
#define ENTRY_ADDRESS_BITS 0x3ffffffff000ull
/* These mark encrypted memory, or else belong to an address above 64 TiB. */
#define ENTRY_HIGH_BITS 0xfc00000000000ull

/* The direct map begins at a random multiple of this, in this slot of the top table or a later one.
 */
#define DIRECT_MAP_ALIGNMENT (1ull << 30)
#define DIRECT_MAP_FIRST_SLOT 273

enum entry_kind {
    ENTRY_IS_UNREADABLE,
    ENTRY_IS_TABLE,
    ENTRY_IS_PAGE,
    /* The page is there, but any use of it faults. Either its mapping forbids reading, or NUMA
     * balancing wants to notice the next use. The entry does not say which. */
    ENTRY_IS_WITHHELD_PAGE,
};

/* `task_size` is that of any 64-bit process. */
static inline __u32 page_levels(__u64 task_size)
{
    return task_size >> 47 ? 5 : 4;
}

/* Returns how many of an address's low bits a table at that level leaves to those below. The lowest
 * level is 1. */
static inline __u32 page_shift(__u32 level)
{
    return 3 + 9 * level;
}

static inline int is_user_address(__u64 address, __u32 levels)
{
    return !(address >> (page_shift(levels + 1) - 1));
}

/* Returns the bits that mark ordinary memory as encrypted, given an entry that is a table. */
static inline __u64 entry_encryption(__u64 entry)
{
    return entry & ENTRY_HIGH_BITS;
}

static inline enum entry_kind entry_kind(__u64 entry, __u32 level, __u64 encryption)
{
    int is_page = level == 1 || entry & ENTRY_HUGE;
    if (entry & ENTRY_UNCACHED || (is_page && entry & ENTRY_SPECIAL))
        return ENTRY_IS_UNREADABLE;
    if (entry & ENTRY_PRESENT && entry & ENTRY_USER && entry_encryption(entry) == encryption)
        return is_page ? ENTRY_IS_PAGE : ENTRY_IS_TABLE;
    /* The kernel inverts the address in such an entry, but not the bit for encryption. */
    __u64 withheld = ENTRY_PROT_NONE | ENTRY_HIGH_BITS;
    return is_page && (entry & (withheld | ENTRY_PRESENT)) == withheld ? ENTRY_IS_WITHHELD_PAGE
                                                                       : ENTRY_IS_UNREADABLE;
}

/* Returns the physical address of the table that the entry points to. */
static inline __u64 entry_table(__u64 entry)
{
    return entry & ENTRY_ADDRESS_BITS;
}

/* Returns the physical address of `address`, given the entry of its page. */
static inline __u64 entry_translate(__u64 entry, __u32 level, __u64 address)
{
    __u64 page = (entry & ENTRY_PRESENT ? entry : ~entry) & ENTRY_ADDRESS_BITS;
    __u64 offset_bits = (1ull << page_shift(level)) - 1;
    return (page & ~offset_bits) | (address & offset_bits);
}

/* Returns an address at or below the start of the direct map, with nothing mapped between the two.
 * `slot` is the first one in use from DIRECT_MAP_FIRST_SLOT on, in the top table at `table`. */
static inline __u64 direct_map_floor(__u64 table, __u64 slot, __u32 levels)
{
    __u64 floor = (slot - PAGE_TABLE_ENTRIES) << page_shift(levels);
    __u64 nearest = (table - ENTRY_ADDRESS_BITS) & -DIRECT_MAP_ALIGNMENT;
    return floor > nearest ? floor : nearest;
}
