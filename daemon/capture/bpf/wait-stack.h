/* Sends the stack of a thread that is off the CPU: the user stack in parts, and then a WAIT_OPEN
 * record with the kernel's frames. */
#pragma once

#include "daemon/capture/bpf/stack-copy.h"
#include "daemon/capture/bpf/task.h"
#include "daemon/capture/bpf/waits.h"

/* Sends the last part of the user stack, and returns the buffer for the kernel's frames. */
static __always_inline void *end_user_stack(struct scratch *scratch)
{
    if (scratch->record.stack_bytes && !scratch->ring_is_full)
        send_record(0, scratch, CAPTURE_PART);
    return scratch->stack;
}

/* For a task other than the running one. Returns the size of the kernel's frames. The caller must
 * check that the task has not run meanwhile, before it calls send_open(). */
static __always_inline long copy_sleeping_stack(struct task_struct *task, struct scratch *scratch)
{
    copy_user_stack(0, task, scratch, 1);
    return bpf_get_task_stack(task, end_user_stack(scratch), WAIT_KERNEL_FRAMES_MAX * sizeof(__u64),
                              0);
}

/* Returns false if the ring is full. */
static __always_inline int send_open(struct scratch *scratch, long frame_bytes)
{
    scratch->record.stack_bytes = frame_bytes > 0 ? frame_bytes : 0;
    if (!scratch->ring_is_full)
        send_record(0, scratch, WAIT_OPEN);
    return !scratch->ring_is_full;
}
