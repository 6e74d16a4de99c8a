/* All that the BPF programs know about the processor. */
#pragma once

#include "daemon/capture/bpf/capture.h"
#include "daemon/capture/bpf/kernel-types.h"

#define RED_ZONE_BYTES 128
#define USER_32_BIT_SEGMENT 0x23
#define DWARF_FP 6
#define DWARF_SP 7
#define DWARF_IP 16

/* A signal's ucontext is aligned, and lies from 1 to 17 KB below the top of its stack. */
#define SIGNAL_CONTEXT_NEAREST 960
#define SIGNAL_CONTEXT_STEP 64ull
#define SIGNAL_CONTEXT_PLACES 256
/* Its uc_stack.ss_sp, and the interrupted stack pointer. */
#define SIGNAL_CONTEXT_STACK 16
#define SIGNAL_CONTEXT_SP 160

/* struct pt_regs, whose layout is ABI. */
struct saved_registers {
    __u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax;
    __u64 ip, cs, flags, sp, ss;
};

struct tick_context {
    struct saved_registers interrupted;
};

static __always_inline void store_registers(const struct saved_registers *from,
                                            struct capture_record *record)
{
    __u64 *to = record->registers;
    to[0] = from->ax, to[1] = from->dx, to[2] = from->cx, to[3] = from->bx;
    to[4] = from->si, to[5] = from->di, to[DWARF_FP] = from->bp, to[DWARF_SP] = from->sp;
    to[8] = from->r8, to[9] = from->r9, to[10] = from->r10, to[11] = from->r11;
    to[12] = from->r12, to[13] = from->r13, to[14] = from->r14, to[15] = from->r15;
    to[DWARF_IP] = from->ip;
    if ((__u16)from->cs == USER_32_BIT_SEGMENT)
        record->flags |= CAPTURE_IS_32_BIT;
}

/* The start of what the thread pointer points to, in glibc and in musl. */
struct thread_control_block {
    __u64 self;
    __u64 dtv;
    __u64 library_words[2];
};

static __always_inline __u64 thread_pointer(struct task_struct *task)
{
    return task->thread.fsbase;
}

/* glibc repeats `self`, and then has flags. musl has the two links of a circular list of threads,
 * which both point to `self` or neither does. */
static __always_inline int is_control_block_of_glibc(const struct thread_control_block *control)
{
    return control->library_words[0] == control->self && control->library_words[1] != control->self;
}

/* Softirqs run on a stack of their own, which tells them from the idle loop that they interrupt. */
static __always_inline int is_on_task_stack(const struct tick_context *context,
                                            struct task_struct *task)
{
    __u64 bounds[2];
    bpf_core_read(&bounds[0], sizeof bounds[0], &task->stack);
    bounds[1] = bpf_task_pt_regs(task);
    __u64 pointer = context->interrupted.sp;
    return pointer >= bounds[0] && pointer <= bounds[1];
}
