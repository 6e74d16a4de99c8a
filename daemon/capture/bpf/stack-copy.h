/* Copies the part of a thread's user stacks that is in use to a ring. */
#pragma once

#include "daemon/capture/bpf/jit-section.h"
#include "daemon/capture/bpf/python/section.h"
#include "daemon/capture/bpf/scratch.h"

struct copy {
    void *context;
    struct scratch *scratch;
    struct task_struct *task;
};

/* A range whose bounds are a guess may go on past its stack, and into a device's memory. */
static __always_inline int may_copy(struct scratch *scratch, __u64 address,
                                    struct task_struct *task)
{
    int is_guess = scratch->record.flags & CAPTURE_IS_OFF_OWN_STACK ||
                   (scratch->next_range && scratch->record.runtime_kind != RUNTIME_GO);
    if (!is_guess || address < scratch->checked_end)
        return 1;
    scratch->checked_end = readable_end(address, task);
    return scratch->checked_end != 0;
}

/* Copies the next page, and returns 1 to end the loop. A page that is not resident is skipped: an
 * interrupt cannot read such a page, and it holds no frame. */
static __always_inline long copy_page(struct copy *copy, int is_remote)
{
    struct scratch *scratch = copy->scratch;
    struct capture_record *record = &scratch->record;
    struct range_list *list = &scratch->ranges.search.list;
    if (scratch->next_range >= list->count || scratch->ring_is_full)
        return 1;
    struct stack_range *range = range_at(list, scratch->next_range);
    __u64 address = range->start;

    if (record->stack_bytes > CAPTURE_PART_MAX_BYTES - CAPTURE_PAGE_BYTES ||
        (record->stack_bytes && record->stack_address + record->stack_bytes != address))
        send_record(copy->context, scratch, CAPTURE_PART);

    __u64 used = *(volatile __u32 *)&record->stack_bytes;
    __u64 size = CAPTURE_PAGE_BYTES - address % CAPTURE_PAGE_BYTES;
    if (size > range->end - address)
        size = range->end - address;
    barrier_var(size);
    if (used > CAPTURE_PART_MAX_BYTES - CAPTURE_PAGE_BYTES || size > CAPTURE_PAGE_BYTES)
        return 1;

    if (!used)
        record->stack_address = address;
    if (may_copy(scratch, address, copy->task) &&
        !read_user(scratch->stack + used, size, address, copy->task, is_remote))
        record->stack_bytes = used + size;
    range->start = address + size;
    scratch->range_bytes += size;
    if (range->start >= range->end) {
        scratch->next_range++;
        scratch->checked_end = 0;
    }
    return 0;
}

static long copy_own_page(__u32 index, struct copy *copy)
{
    return copy_page(copy, 0);
}

static long copy_remote_page(__u32 index, struct copy *copy)
{
    return copy_page(copy, 1);
}

/* False during an exec, when the registers are the old program's and the memory is the new
 * one's. */
static __always_inline int has_user_stack(struct task_struct *task)
{
    return task->mm && !(task->flags & (PF_KTHREAD | PF_EXITING)) &&
           !BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
}

/* Adds the task's registers, stack and runtime section to the record, after reset_scratch() and
 * describe_task(). Sends every part but the last, which stays in the record. Returns the size of
 * the stack. */
static __always_inline __u64 copy_user_stack(void *context, struct task_struct *task,
                                             struct scratch *scratch, int is_remote)
{
    struct capture_record *record = &scratch->record;
    struct saved_registers *user = (void *)scratch->stack;
    /* An io_uring worker has an `ip` of 0: it belongs to a process, but never runs its code. */
    if (!has_user_stack(task) ||
        bpf_probe_read_kernel(user, sizeof *user, (void *)bpf_task_pt_regs(task)) || !user->ip)
        return 0;
    record->flags |= CAPTURE_HAS_USER_STACK;
    store_registers(user, record->registers);
    if (is_32_bit_code(user)) {
        record->flags |= CAPTURE_IS_32_BIT;
        return 0;
    }

    if (reads_python)
        read_python_section(context, task, scratch, is_remote);
    if (record->runtime_kind == RUNTIME_NONE)
        read_jit_section(task, scratch, is_remote);
    struct stack_ranges *ranges = &scratch->ranges;
    find_stack_ranges(ranges, record, task, is_remote);
    /* Go's section replaces any other, because the stack cannot be unwound without it. */
    if (record->runtime_kind == RUNTIME_GO) {
        *(struct go_section *)scratch_section(scratch) = go_section_of(&ranges->go);
        scratch->section_bytes = sizeof(struct go_section);
    }
    scratch->next_range = scratch->range_bytes = scratch->checked_end = 0;
    struct copy copy = {context, scratch, task};
    bpf_loop(CAPTURE_PAGES_MAX, is_remote ? copy_remote_page : copy_own_page, &copy, 0);
    if (record->stack_bytes + scratch->section_bytes > CAPTURE_PART_MAX_BYTES &&
        !scratch->ring_is_full)
        send_record(context, scratch, CAPTURE_PART);
    return scratch->range_bytes + scratch->section_cost_bytes;
}
