/* The ranges of a thread's memory that a sample copies. */
#pragma once

#include "daemon/capture/bpf/at-most.h"
#include "daemon/capture/bpf/capture.h"
#include "daemon/capture/bpf/kernel-types.h"

struct stack_range {
    __u64 start;
    __u64 end;
};

/* The ranges nearest the leaf come first, since the last may not fit in the sample. */
struct range_list {
    __u64 count;
    __u64 sought; /* the state of is_listed() */
    __u64 is_found;
    struct stack_range ranges[CAPTURE_RANGES_MAX];
};

static __always_inline struct stack_range *range_at(struct range_list *list, __u64 index)
{
    return &list->ranges[at_most(index, CAPTURE_RANGES_MAX - 1)];
}

/* If the list is full, the range replaces the last one. */
static __always_inline void add_range(struct range_list *list, struct stack_range range)
{
    __u64 index = at_most(list->count, CAPTURE_RANGES_MAX - 1);
    list->ranges[index] = range;
    list->count = index + 1;
}

static long check_range(__u32 index, struct range_list **list)
{
    const struct stack_range *range = range_at(*list, index);
    (*list)->is_found = (*list)->sought - range->start < range->end - range->start;
    return (*list)->is_found != 0;
}

static __always_inline int is_listed(struct range_list *list, __u64 address)
{
    list->sought = address;
    list->is_found = 0;
    bpf_loop(list->count, check_range, &list, 0);
    return list->is_found != 0;
}

static __always_inline __u64 nearer_top(__u64 pointer, __u64 top, __u64 candidate)
{
    return candidate >= pointer && candidate < top ? candidate : top;
}

/* Returns the range to copy of the stack that `pointer` is in. `hint` is the caller's best upper
 * bound for the top of that stack. */
static __always_inline struct stack_range range_from(__u64 pointer, __u64 hint,
                                                     struct task_struct *task)
{
    __u64 too_far = pointer + CAPTURE_STACK_MAX_BYTES;
    __u64 top = nearer_top(pointer, too_far, hint);
    top = nearer_top(pointer, top, task->mm->start_stack);
    return (struct stack_range){pointer - RED_ZONE_BYTES,
                                top != too_far ? top : pointer + CAPTURE_FALLBACK_BYTES};
}
