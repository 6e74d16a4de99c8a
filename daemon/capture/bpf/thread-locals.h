/*
 * Finds where a thread's thread-local data begins, which bounds the thread's stack. glibc and musl
 * put that data between the top of the stack and the thread pointer. They list each module's block
 * of data in the thread's DTV (dynamic thread vector). A stack never overlaps a block, so the stack
 * ends at or below the nearest block above the stack pointer.
 */
#pragma once

#include "daemon/capture/bpf/user-memory.h"

/* If the thread pointer is this close to the stack pointer, everything between them is copied. That
 * costs no more than reading the DTV. */
#define THREAD_LOCALS_IGNORED_BYTES (8 << 10)
/* Enough for 1,024 modules in glibc. A longer vector is assumed not to be a DTV. */
#define DTV_MAX_WORDS 2048
#define DTV_READ_WORDS 64

/* The state of the search loop. It is kept in a map, so that the verifier does not track it. */
struct dtv_search {
    __u64 next_address;
    __u64 words_left;
    __u64 stack_pointer;
    __u64 nearest_block;
    __u64 words[DTV_READ_WORDS];
};

struct dtv_loop {
    struct dtv_search *search;
    struct task_struct *task;
};

static __always_inline long search_dtv_word(__u32 index, struct dtv_loop *loop, int is_remote)
{
    struct dtv_search *search = loop->search;
    if (index % DTV_READ_WORDS == 0) {
        __u64 count = search->words_left < DTV_READ_WORDS ? search->words_left : DTV_READ_WORDS;
        barrier_var(count);
        if (count > DTV_READ_WORDS || read_user(search->words, count * sizeof(__u64),
                                                search->next_address, loop->task, is_remote))
            return 1;
        search->next_address += count * sizeof(__u64);
        search->words_left -= count;
    }
    __u64 block = search->words[index % DTV_READ_WORDS];
    if (block > search->stack_pointer && block < search->nearest_block)
        search->nearest_block = block;
    return 0;
}

static long search_own_dtv_word(__u32 index, struct dtv_loop *loop)
{
    return search_dtv_word(index, loop, 0);
}

static long search_remote_dtv_word(__u32 index, struct dtv_loop *loop)
{
    return search_dtv_word(index, loop, 1);
}

/* Returns the start of the nearest block of thread-local data above `stack_pointer`, or else the
 * thread pointer. */
static __always_inline __u64 thread_locals_start(struct dtv_search *search, __u64 stack_pointer,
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

    search->next_address = control.dtv + entry_bytes;
    search->words_left = entries * entry_words;
    search->stack_pointer = stack_pointer;
    search->nearest_block = self;
    struct dtv_loop loop = {search, task};
    bpf_loop(search->words_left, is_remote ? search_remote_dtv_word : search_own_dtv_word, &loop,
             0);
    return search->nearest_block;
}
