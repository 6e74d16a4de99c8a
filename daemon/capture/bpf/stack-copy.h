/* Copies the part of a thread's user stacks that is in use to a ring. */
#pragma once

#include "daemon/capture/bpf/stack-ranges.h"

/* Each BPF program defines this function for its own ring. It returns 0, or an error if the ring is
 * full. */
static __always_inline long send_bytes(void *context, void *bytes, __u64 size);

/* The buffer in which a record is built. It is stored in a map. The copy loop keeps its state here
 * too, because the verifier can finish checking the loop only if it does not track that state. */
struct scratch {
    struct stack_ranges ranges; /* the ranges that are still to be copied */
    __u64 ring_is_full;
    struct capture_record record;
    __u8 stack[CAPTURE_PART_MAX_BYTES + sizeof(struct go_section)];
};

struct copy {
    void *context;
    struct scratch *scratch;
    struct task_struct *task;
};

/* Forgets the previous sample's registers, stack and runtime section. */
static __always_inline void reset_scratch(struct scratch *scratch)
{
    scratch->ring_is_full = 0;
    scratch->record.stack_bytes = 0;
    scratch->record.flags = 0;
    scratch->record.runtime_kind = RUNTIME_NONE;
}

static __always_inline void send_record(void *context, struct scratch *scratch, __u32 kind)
{
    __u64 bytes = scratch->record.stack_bytes;
    if (bytes > CAPTURE_PART_MAX_BYTES)
        return;
    scratch->record.kind = kind;
    scratch->record.runtime_bytes = 0;
    if (kind != CAPTURE_PART && scratch->record.runtime_kind == RUNTIME_GO) {
        *(struct go_section *)(scratch->stack + bytes) = go_section_of(&scratch->ranges.go);
        scratch->record.runtime_bytes = sizeof(struct go_section);
        bytes += sizeof(struct go_section);
    }
    if (send_bytes(context, &scratch->record, sizeof scratch->record + bytes))
        scratch->ring_is_full = 1;
    scratch->record.stack_bytes = 0;
}

/* Copies the next page, and returns 1 to end the loop. A page that is not resident is skipped: an
 * interrupt cannot read such a page, and it holds no frame. */
static __always_inline long copy_page(struct copy *copy, int is_remote)
{
    struct scratch *scratch = copy->scratch;
    struct capture_record *record = &scratch->record;
    struct stack_ranges *ranges = &scratch->ranges;
    struct stack_range *range = range_bytes(&ranges->signal) ? &ranges->signal
                                : range_bytes(&ranges->main) ? &ranges->main
                                                             : &ranges->other;
    __u64 address = range->start;
    if (address >= range->end || scratch->ring_is_full)
        return 1;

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
    if (!read_user(scratch->stack + used, size, address, copy->task, is_remote))
        record->stack_bytes = used + size;
    range->start = address + size;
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

/* Adds the task's registers and stack to the record, after reset_scratch(). Sends every part but
 * the last, which stays in the record. Returns the size of the stack. */
static __always_inline __u64 copy_user_stack(void *context, struct task_struct *task,
                                             struct scratch *scratch, int is_remote)
{
    struct capture_record *record = &scratch->record;
    struct saved_registers user;
    /* An io_uring worker has an `ip` of 0: it belongs to a process, but never runs its code. */
    if (!has_user_stack(task) ||
        bpf_probe_read_kernel(&user, sizeof user, (void *)bpf_task_pt_regs(task)) || !user.ip)
        return 0;
    record->flags |= CAPTURE_HAS_USER_STACK;
    store_registers(&user, record->registers);
    if (is_32_bit_code(&user)) {
        record->flags |= CAPTURE_IS_32_BIT;
        return 0;
    }

    struct stack_ranges *ranges = &scratch->ranges;
    find_stack_ranges(ranges, record, task, is_remote);
    __u64 bytes =
        range_bytes(&ranges->signal) + range_bytes(&ranges->main) + range_bytes(&ranges->other);
    struct copy copy = {context, scratch, task};
    bpf_loop(CAPTURE_STACK_MAX_BYTES / CAPTURE_PAGE_BYTES + 2 * STACK_RANGES_MAX,
             is_remote ? copy_remote_page : copy_own_page, &copy, 0);
    return bytes;
}
