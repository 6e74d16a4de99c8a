/*
 * Keeps reads at guessed addresses off a device's memory, such as a PCI BAR, where a read can have
 * side effects.
 *
 * bpf_find_vma() works only once in an interrupt, because it leaves its lock to deferred work. So
 * this walks the process's maple tree of mappings itself, without a lock.
 */
#pragma once

#include "daemon/capture/bpf/user-memory.h"

/* VM_PFNMAP, VM_IO and VM_MIXEDMAP: a driver has chosen the pages. */
#define DEVICE_MAPPING_FLAGS (0x400 | 0x4000 | 0x10000000)
/* The low byte of a pointer to a node holds the node's type. */
#define MAPLE_NODE_BYTES 256ull
#define MAPLE_TYPE(node) ((node) >> 3 & 0xf)
#define MAPLE_LEAF 1
#define MAPLE_BRANCH_WITH_GAPS 3
/* A node has its parent, the last address of each slot but the last, and then the slots. */
#define MAPLE_SLOTS 16
#define MAPLE_SLOTS_WITH_GAPS 10
#define MAPLE_MAX_HEIGHT 10

static __always_inline __u64 read_kernel_word(const __u64 *address)
{
    __u64 word;
    bpf_probe_read_kernel(&word, sizeof word, address);
    return word;
}

/* It is global, so that the verifier checks it only once. */
__noinline __u64 readable_end_in_tree(__u64 node, __u64 address)
{
#pragma nounroll
    for (int level = 0; level < MAPLE_MAX_HEIGHT && node; level++) {
        const __u64 *words = (const __u64 *)(node & -MAPLE_NODE_BYTES);
        __u64 type = MAPLE_TYPE(node);
        __u64 slots = type == MAPLE_BRANCH_WITH_GAPS ? MAPLE_SLOTS_WITH_GAPS : MAPLE_SLOTS;
        __u64 index = 0;
        /* The last slot in use may have 0 for its last address. */
#pragma nounroll
        while (index < slots - 1 && read_kernel_word(words + 1 + index) - 1 < address - 1)
            index++;
        node = read_kernel_word(words + slots + index);
        const struct vm_area_struct *mapping = (const struct vm_area_struct *)node;
        if (type == MAPLE_LEAF && mapping)
            return BPF_CORE_READ(mapping, vm_flags) & DEVICE_MAPPING_FLAGS
                       ? 0
                       : BPF_CORE_READ(mapping, vm_end) ?: address + 1;
    }
    return address + 1;
}

/* Returns 0 if `address` is a device's. Otherwise no memory from there to the result is. */
static __always_inline __u64 readable_end(__u64 address, struct task_struct *task)
{
    return bpf_core_field_exists(struct mm_struct, mm_mt)
               ? readable_end_in_tree((__u64)BPF_CORE_READ(task, mm, mm_mt.ma_root), address)
               : address + 1;
}

/* Like read_user(), for up to a page at an address that the program may use for anything. */
static __always_inline long read_guessed(void *to, __u32 size, __u64 address,
                                         struct task_struct *task, int is_remote)
{
    __u64 end = readable_end(address, task);
    return !end || (end < address + size && !readable_end(address + size - 1, task)) ||
           read_user(to, size, address, task, is_remote);
}
