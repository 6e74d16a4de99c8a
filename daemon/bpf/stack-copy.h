/* Copies the live part of a user stack to a ring: from the stack pointer to the top, no more. */
#pragma once

#include "daemon/bpf/x86-64.h"

/* Each program defines this for its own ring. Returns 0, or an error when there is no room. */
static __always_inline long send_bytes(void *context, void *bytes, __u64 size);

/* The loop's state is here too: the verifier does not follow values in a map, so it finishes. */
struct scratch {
    __u64 next_address;
    __u64 top;
    __u64 ring_is_full;
    struct capture_record record;
    __u8 stack[CAPTURE_PART_MAX_BYTES];
};

struct copy {
    void *context;
    struct scratch *scratch;
    struct task_struct *task;
};

/* Only a program that may sleep can read the memory of a task that is not the running one. */
static __always_inline long read_user(void *to, __u32 size, __u64 address, struct task_struct *task,
                                      int is_remote)
{
    return is_remote ? bpf_copy_from_user_task(to, size, (void *)address, task, 0)
                     : bpf_probe_read_user(to, size, (void *)address);
}

static __always_inline __u64 nearer_top(__u64 pointer, __u64 top, __u64 candidate)
{
    return candidate >= pointer && candidate < top ? candidate : top;
}

static __always_inline __u64 stack_top(struct task_struct *task, const __u64 *registers,
                                       int is_remote)
{
    __u64 pointer = registers[DWARF_SP];
    __u64 too_far = pointer + CAPTURE_STACK_MAX_BYTES;
    __u64 top = nearer_top(pointer, too_far, task->mm->start_stack);
    top = nearer_top(pointer, top, thread_pointer(task));
    if (top - pointer <= CAPTURE_BLIND_BYTES)
        return top;

    if (top == too_far && pointer - task->sas_ss_sp < task->sas_ss_size)
        top = nearer_top(pointer, top, task->sas_ss_sp + task->sas_ss_size);
    /* A goroutine begins with the bounds of its stack. Go's thread pointer is no guide: it points
     * into the heap that holds the stacks, perhaps far above this one. */
    __u64 bounds[2];
    if (!read_user(bounds, sizeof bounds, registers[DWARF_GOROUTINE], task, is_remote) &&
        bounds[0] <= pointer && pointer - bounds[0] < CAPTURE_STACK_MAX_BYTES &&
        bounds[0] % 1024 == 0 && bounds[1] % 1024 == 0)
        top = nearer_top(pointer, top, bounds[1]);
    return top != too_far ? top : pointer + CAPTURE_BLIND_BYTES;
}

static __always_inline void send_record(void *context, struct scratch *scratch, __u32 kind)
{
    __u64 bytes = scratch->record.stack_bytes;
    if (bytes > CAPTURE_PART_MAX_BYTES)
        return;
    scratch->record.kind = kind;
    if (send_bytes(context, &scratch->record, sizeof scratch->record + bytes))
        scratch->ring_is_full = 1;
    scratch->record.stack_bytes = 0;
}

/* A page that is not resident cannot be read from an interrupt, and holds no frame: skip it. */
static __always_inline long copy_page(struct copy *copy, int is_remote)
{
    struct scratch *scratch = copy->scratch;
    struct capture_record *record = &scratch->record;
    __u64 address = scratch->next_address;
    if (address >= scratch->top || scratch->ring_is_full)
        return 1;

    if (record->stack_bytes > CAPTURE_PART_MAX_BYTES - CAPTURE_PAGE_BYTES ||
        (record->stack_bytes && record->stack_address + record->stack_bytes != address))
        send_record(copy->context, scratch, CAPTURE_PART);

    __u64 used = *(volatile __u32 *)&record->stack_bytes;
    __u64 size = CAPTURE_PAGE_BYTES - address % CAPTURE_PAGE_BYTES;
    if (size > scratch->top - address)
        size = scratch->top - address;
    barrier_var(size);
    if (used > CAPTURE_PART_MAX_BYTES - CAPTURE_PAGE_BYTES || size > CAPTURE_PAGE_BYTES)
        return 1;

    if (!used)
        record->stack_address = address;
    if (!read_user(scratch->stack + used, size, address, copy->task, is_remote))
        record->stack_bytes = used + size;
    scratch->next_address = address + size;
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

/* Inside exec the registers belong to one program and the memory to another. */
static __always_inline int has_user_stack(struct task_struct *task)
{
    return task->mm && !(task->flags & (PF_KTHREAD | PF_EXITING)) &&
           !BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
}

/* Adds the task's registers and stack to the record that the caller has begun, and sends all but
 * the last part. Returns the size of the stack. */
static __always_inline __u64 copy_user_stack(void *context, struct task_struct *task,
                                             struct scratch *scratch, int is_remote)
{
    struct capture_record *record = &scratch->record;
    scratch->ring_is_full = 0;
    record->stack_bytes = 0;

    struct saved_registers user;
    /* The kernel's io_uring workers belong to a process, but have never run its code. */
    if (!has_user_stack(task) ||
        bpf_probe_read_kernel(&user, sizeof user, (void *)bpf_task_pt_regs(task)) || !user.ip)
        return 0;
    record->flags |= CAPTURE_HAS_USER_STACK;
    store_registers(&user, record);
    scratch->next_address = user.sp - RED_ZONE_BYTES;
    scratch->top = stack_top(task, record->registers, is_remote);
    struct copy copy = {context, scratch, task};
    if (!(record->flags & CAPTURE_IS_32_BIT))
        bpf_loop(CAPTURE_STACK_MAX_BYTES / CAPTURE_PAGE_BYTES + 2,
                 is_remote ? copy_remote_page : copy_own_page, &copy, 0);
    return scratch->top - record->registers[DWARF_SP];
}
