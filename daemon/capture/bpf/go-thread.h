/*
 * Finds the two stacks of a thread of Go's: its goroutine's, and the system stack, on which the
 * runtime and C code run. The layouts are those of g and m in Go's runtime package.
 */
#pragma once

#include "daemon/capture/bpf/user-memory.h"

/* Each of Go's threads has one, which spares nearly all other programs the search. */
#define GO_SIGNAL_STACK_BYTES (32 << 10)
/* Where an m has its goroutine, from Go 1.25 on. Before that it is the next word. */
#define GO_CURRENT_OFFSET 184
#define GO_LOWEST_ADDRESS 0x10000

/* The start of a g. */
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
    __u64 has_switched; /* away from the goroutine, whose saved registers are then valid */
};

static __always_inline int go_stack_holds(const struct go_stack *stack, __u64 address)
{
    return address >= stack->bottom && address < stack->top;
}

/* A read that faults is slow. */
static __always_inline int read_go_stack(struct go_stack *stack, __u64 address,
                                         struct task_struct *task, int is_remote)
{
    return address >= GO_LOWEST_ADDRESS && address % 8 == 0 &&
           !read_user(stack, sizeof *stack, address, task, is_remote);
}

/* Returns the running g, or 0. Its m begins with the system stack's g, which points back. */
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

/* False unless the thread is Go's. The goroutine's top is 0 when it has none. */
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
