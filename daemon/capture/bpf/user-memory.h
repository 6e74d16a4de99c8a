/* Reads the memory of the task whose stack is being copied. */
#pragma once

#include "daemon/capture/bpf/kernel-types.h"

#ifdef READS_RESIDENT_PAGES
#include "daemon/capture/bpf/resident-pages.h"
#else
/* This may fault a page in, so only a sleepable program can use it. */
static __always_inline long read_remote(void *to, __u32 size, __u64 address,
                                        struct task_struct *task)
{
    return bpf_copy_from_user_task(to, size, (void *)address, task, 0);
}
#endif

/* `is_remote` means that `task` is not the running task. */
static __always_inline long read_user(void *to, __u32 size, __u64 address, struct task_struct *task,
                                      int is_remote)
{
    return is_remote ? read_remote(to, size, address, task)
                     : bpf_probe_read_user(to, size, (void *)address);
}

/* Returns 0 if the word cannot be read. */
static __always_inline __u64 read_user_word(__u64 address, struct task_struct *task, int is_remote)
{
    __u64 word;
    return read_user(&word, sizeof word, address, task, is_remote) ? 0 : word;
}
