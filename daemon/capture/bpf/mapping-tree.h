/*
 * Finds a process's mapping by address, in its maple tree, which kernels have from Linux 6.1 on.
 *
 * bpf_find_vma() takes the process's lock, and works only once in an interrupt, because it leaves
 * that lock to deferred work. So this walks the tree itself, without a lock.
 */
#pragma once

#include "daemon/capture/bpf/kernel-types.h"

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

static __always_inline __u64 find_in_tree(__u64 node, __u64 address)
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
        if (type == MAPLE_LEAF)
            return node;
    }
    return 0;
}

/* Returns NULL if there is none, or if the kernel has no such tree. */
static __always_inline const struct vm_area_struct *find_mapping(const struct mm_struct *memory,
                                                                 __u64 address)
{
    if (!bpf_core_field_exists(struct mm_struct, mm_mt))
        return 0;
    return (void *)find_in_tree((__u64)BPF_CORE_READ(memory, mm_mt.ma_root), address);
}
