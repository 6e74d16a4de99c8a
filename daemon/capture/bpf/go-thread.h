/* Finds the two stacks of a Go thread: the goroutine's stack, and the system stack, on which the
 * runtime and C code run. The layouts are those of the types g (a goroutine) and m (a thread) in
 * Go's runtime package. */
#pragma once

#include "daemon/capture/bpf/user-memory.h"

/* Every Go thread has a signal stack of this size. Checking the size first spares nearly all other
 * programs the search. */
#define GO_SIGNAL_STACK_BYTES (32 << 10)
/* The offset of m.curg, the thread's goroutine, from Go 1.25 on. In earlier versions it is the next
 * word. */
#define GO_CURRENT_OFFSET 184
#define GO_LOWEST_ADDRESS 0x10000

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
};

static __always_inline int go_stack_holds(const struct go_stack *stack, __u64 address)
{
    return address >= stack->bottom && address < stack->top;
}

/* Checks the address first, because a read that faults is slow. */
static __always_inline int read_go_stack(struct go_stack *stack, __u64 address,
                                         struct task_struct *task, int is_remote)
{
    return address >= GO_LOWEST_ADDRESS && address % 8 == 0 &&
           !read_user(stack, sizeof *stack, address, task, is_remote);
}

/* Returns the address of the running g, or 0. To check a candidate, it follows the g to its m, and
 * the m's first field to the system stack's g. That g must point back to the same m. */
static __always_inline __u64 find_running(struct go_thread *go, struct task_struct *task,
                                          int is_remote)
{
#pragma nounroll
    for (__u64 slot = 0; slot < GO_G_SLOTS; slot++) {
        __u64 running = read_user_word(go_g_slot_address(&task->thread, slot), task, is_remote);
        if (!read_go_stack(&go->goroutine, running, task, is_remote))
            continue;
        __u64 thread = go->goroutine.thread;
        if (thread >= GO_LOWEST_ADDRESS &&
            read_go_stack(&go->system, read_user_word(thread, task, is_remote), task, is_remote) &&
            go->system.thread == thread)
            return running;
    }
    return 0;
}

/* Returns whether the task is a Go thread. If the thread has no goroutine, `go->goroutine.top` is
 * 0. */
static __always_inline int find_go_thread(struct go_thread *go, struct task_struct *task,
                                          int is_remote)
{
    if (task->sas_ss_size != GO_SIGNAL_STACK_BYTES)
        return 0;
    __u64 running = find_running(go, task, is_remote);
    if (!running)
        return 0;

    __u64 thread = go->system.thread;
    for (__u64 offset = GO_CURRENT_OFFSET; offset <= GO_CURRENT_OFFSET + 8; offset += 8) {
        __u64 current = read_user_word(thread + offset, task, is_remote);
        if (read_go_stack(&go->goroutine, current, task, is_remote) &&
            go->goroutine.thread == thread) {
            go->has_switched = current != running;
            return 1;
        }
    }
    go->goroutine.top = 0;
    return 1;
}
