/* Finds the two stacks of a Go thread: the goroutine's stack, and the system stack, on which the
 * runtime and C code run. The layouts are those of the types g (a goroutine) and m (a thread) in
 * Go's runtime package. */
#pragma once

#include "daemon/capture/bpf/thread-locals.h"
#include "daemon/capture/bpf/thread-notes.h"

/* Every Go thread has a signal stack of this size. Checking the size first spares nearly all other
 * programs the search. */
#define GO_SIGNAL_STACK_BYTES (32 << 10)
/* The offset of m.curg, the thread's goroutine, from Go 1.25 on. In earlier versions it is the next
 * word. */
#define GO_CURRENT_OFFSET 184
/* A library that is loaded late has its thread-local data in this much space below all other
 * blocks, where the DTV need not list it. */
#define LATE_THREAD_LOCALS_BYTES (4 << 10)
/* The most words that one sample follows to see whether they point to a g. */
#define GO_TRIES_MAX 256

/* The first fields of a g. */
struct go_stack {
    __u64 bottom;
    __u64 top;
    __u64 unused[4];
    __u64 thread;
    __u64 saved_sp;
    __u64 saved_ip;
};

struct go_thread {
    struct go_stack system;
    struct go_stack goroutine;
    __u64 has_switched; /* the thread is on another stack, so `goroutine.saved_sp` is valid */
    __u64 running;      /* the address of the running g, or 0 */
    __u64 is_guessing;  /* the thread is not yet known to be Go's */
    __u64 tries_left;
    struct word_search words;
};

static __always_inline int go_stack_holds(const struct go_stack *stack, __u64 address)
{
    return address >= stack->bottom && address < stack->top;
}

static __always_inline int read_go(const struct go_thread *go, void *to, __u32 size, __u64 address,
                                   struct task_struct *task, int is_remote)
{
    return is_word_address(address) &&
           !(go->is_guessing ? read_guessed(to, size, address, task, is_remote)
                             : read_user(to, size, address, task, is_remote));
}

/* Sets `go->running` if `candidate` is a g. To check that, it follows the g to its m, and the m's
 * first field to the system stack's g. That g must point back to the same m. */
static __noinline int try_running(struct go_thread *go, __u64 candidate, struct task_struct *task,
                                  int is_remote)
{
    if (!read_go(go, &go->goroutine, sizeof go->goroutine, candidate, task, is_remote))
        return 0;
    __u64 thread = go->goroutine.thread;
    __u64 system;
    if (!read_go(go, &system, sizeof system, thread, task, is_remote) ||
        !read_go(go, &go->system, sizeof go->system, system, task, is_remote) ||
        go->system.thread != thread)
        return 0;
    go->running = candidate;
    return 1;
}

static __always_inline long seek_running(struct go_thread *go, struct task_struct *task,
                                         int is_remote)
{
    if (!has_words_left(&go->words))
        return 1;
    __u64 word = take_guessed_word(&go->words, 1, task, is_remote);
    return is_word_address(word) && (try_running(go, word, task, is_remote) || !--go->tries_left);
}
DEFINE_SEARCH(seek_running)

/* Goes on from where the thread's last sample stopped. It searches downwards, because the stack
 * below the thread-local data has pointers to a g too. */
static __always_inline void search_thread_locals(struct go_thread *go, struct thread_notes *notes,
                                                 struct task_struct *task, int is_remote)
{
    __u64 self = thread_pointer(&task->thread);
    __u64 start = all_thread_locals_start(&go->words, task, is_remote) - LATE_THREAD_LOCALS_BYTES;
    begin_search(&go->words, start, self - notes->go_searched_bytes);
    go->tries_left = GO_TRIES_MAX;
    RUN_SEARCH(seek_running, go, task, is_remote);
    notes->go_searched_bytes = has_words_left(&go->words) ? self - go->words.end : 0;
    if (go->running)
        notes->go_slot = go->words.end;
}

/* Go keeps the running g in thread-local storage: in the word below the thread pointer, or anywhere
 * among the data of C code. */
static __always_inline void find_running(struct go_thread *go, struct task_struct *task,
                                         int is_remote)
{
    go->running = 0;
    struct thread_notes *notes = notes_of(task);
    if (!notes)
        return;
    __u64 slot = notes->go_slot ?: thread_pointer(&task->thread) - WORD_BYTES;
    go->is_guessing = !notes->go_slot;
    if (try_running(go, read_user_word(slot, task, is_remote), task, is_remote))
        notes->go_slot = slot;
    else if (!notes->go_slot && is_search_due(&notes->go_misses))
        search_thread_locals(go, notes, task, is_remote);
}

/* Returns whether the task is a Go thread. If the thread has no goroutine, `go->goroutine.top` is
 * 0. */
static __noinline int find_go_thread(struct go_thread *go, struct task_struct *task, int is_remote)
{
    if (task->sas_ss_size != GO_SIGNAL_STACK_BYTES)
        return 0;
    find_running(go, task, is_remote);
    if (!go->running)
        return 0;

    __u64 thread = go->system.thread;
    for (__u64 offset = GO_CURRENT_OFFSET; offset <= GO_CURRENT_OFFSET + 8; offset += 8) {
        __u64 current = read_user_word(thread + offset, task, is_remote);
        if (read_go(go, &go->goroutine, sizeof go->goroutine, current, task, is_remote) &&
            go->goroutine.thread == thread) {
            go->has_switched = current != go->running;
            return 1;
        }
    }
    go->goroutine.top = 0;
    return 1;
}
