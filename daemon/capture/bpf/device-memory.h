/* Keeps reads at guessed addresses off a device's memory, such as a PCI BAR, where a read can have
 * side effects. */
#pragma once

#include "daemon/capture/bpf/mapping-tree.h"
#include "daemon/capture/bpf/user-memory.h"

/* VM_PFNMAP, VM_IO and VM_MIXEDMAP: a driver has chosen the pages. */
#define DEVICE_MAPPING_FLAGS (0x400 | 0x4000 | 0x10000000)

/* It is global, so that the verifier checks it only once. */
__noinline __u64 readable_end_in(__u64 memory, __u64 address)
{
    const struct vm_area_struct *mapping = find_mapping((void *)memory, address);
    if (!mapping)
        return address + 1;
    return BPF_CORE_READ(mapping, vm_flags) & DEVICE_MAPPING_FLAGS
               ? 0
               : BPF_CORE_READ(mapping, vm_end) ?: address + 1;
}

/* Returns 0 if `address` is a device's. Otherwise no memory from there to the result is. */
static __always_inline __u64 readable_end(__u64 address, struct task_struct *task)
{
    return readable_end_in((__u64)BPF_CORE_READ(task, mm), address);
}

/* Like read_user(), for up to a page at an address that the program may use for anything. */
static __always_inline long read_guessed(void *to, __u32 size, __u64 address,
                                         struct task_struct *task, int is_remote)
{
    __u64 end = readable_end(address, task);
    return !end || (end < address + size && !readable_end(address + size - 1, task)) ||
           read_user(to, size, address, task, is_remote);
}
