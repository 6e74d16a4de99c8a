/*
 * Finds where a thread's thread-local data begins, which bounds the thread's stack. glibc and musl
 * put that data between the top of the stack and the thread pointer. They list each module's block
 * of data in the thread's DTV (dynamic thread vector). A stack never overlaps a block, so the stack
 * ends at or below the nearest block above the stack pointer.
 */
#pragma once

#include "daemon/capture/bpf/range-list.h"
#include "daemon/capture/bpf/word-search.h"

/* If the thread pointer is this close to the stack pointer, everything between them is copied. That
 * costs no more than reading the DTV. */
#define THREAD_LOCALS_IGNORED_BYTES (8 << 10)
/* Enough for 1,024 modules in glibc. A longer vector is assumed not to be a DTV. */
#define DTV_MAX_WORDS 2048
/* Thread-local data is sought only this far below the thread pointer. */
#define THREAD_LOCALS_MAX_BYTES (16 << 20)

/* Returns the start of the nearest block of thread-local data above `stack_pointer`, or else the
 * thread pointer. */
static __noinline __u64 thread_locals_start(struct word_search *search, __u64 stack_pointer,
                                            struct task_struct *task, int is_remote)
{
    __u64 self = thread_pointer(&task->thread);
    struct thread_control_block control;
    if (self <= stack_pointer + THREAD_LOCALS_IGNORED_BYTES ||
        read_user(&control, sizeof control, self, task, is_remote) || control.self != self)
        return self;

    /* In glibc an entry is two words, and entry -1 holds the count. In musl an entry is one word,
     * and entry 0 holds the count. */
    int is_glibc = is_control_block_of_glibc(&control);
    __u64 entry_words = is_glibc ? 2 : 1;
    __u64 entry_bytes = entry_words * sizeof(__u64);
    __u64 entries = read_user_word(control.dtv - (is_glibc ? entry_bytes : 0), task, is_remote);
    if (entries > DTV_MAX_WORDS / entry_words)
        return self;

    __u64 first = control.dtv + entry_bytes;
    begin_search(search, first, first + entries * entry_bytes);
    return lowest_word(search, stack_pointer, self, task, is_remote);
}

/* Returns the start of all the blocks that lie below the thread pointer. */
static __always_inline __u64 all_thread_locals_start(struct word_search *search,
                                                     struct task_struct *task, int is_remote)
{
    __u64 self = thread_pointer(&task->thread);
    __u64 floor = self > THREAD_LOCALS_MAX_BYTES ? self - THREAD_LOCALS_MAX_BYTES : 0;
    return thread_locals_start(search, floor, task, is_remote);
}

/* Like range_from(), for a stack that the C library gave the thread, or for a coroutine's stack. */
static __always_inline struct stack_range thread_range_from(struct word_search *search,
                                                            __u64 pointer, struct task_struct *task,
                                                            int is_remote)
{
    return range_from(pointer, thread_locals_start(search, pointer, task, is_remote), task);
}
