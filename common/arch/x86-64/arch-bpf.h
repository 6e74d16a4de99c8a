/* The layouts that the BPF programs need on x86-64: the kernel's, and that of a call. */
#pragma once

#include <arch-libc.h>
#include <bpf/bpf_helpers.h>

#include "common/arch/registers.h"

#define USER_32_BIT_SEGMENT 0x23

/* A signal's ucontext is aligned, and lies from 1 to 17 KB below the top of the signal stack. */
#define SIGNAL_CONTEXT_NEAREST 960
#define SIGNAL_CONTEXT_STEP 64ull
#define SIGNAL_CONTEXT_PLACES 256
/* The offsets in a ucontext of uc_stack.ss_sp, and of the interrupted stack pointer. */
#define SIGNAL_CONTEXT_STACK 16
#define SIGNAL_CONTEXT_SP 160

/* The kernel's struct pt_regs, whose layout is ABI. Portable code uses only `ip` and `sp`. */
struct saved_registers {
    __u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax;
    __u64 ip, cs, flags, sp, ss;
};

static __always_inline void store_registers(const struct saved_registers *from,
                                            __u64 to[REGISTER_COUNT])
{
    to[0] = from->ax, to[1] = from->dx, to[2] = from->cx, to[3] = from->bx;
    to[4] = from->si, to[5] = from->di, to[REGISTER_FP] = from->bp, to[REGISTER_SP] = from->sp;
    to[8] = from->r8, to[9] = from->r9, to[10] = from->r10, to[11] = from->r11;
    to[12] = from->r12, to[13] = from->r13, to[14] = from->r14, to[15] = from->r15;
    to[REGISTER_IP] = from->ip;
}

static __always_inline int is_32_bit_code(const struct saved_registers *user)
{
    return (__u16)user->cs == USER_32_BIT_SEGMENT;
}

/* Negative if the thread entered the kernel by an interrupt or an exception. */
static __always_inline long system_call_number(const struct saved_registers *user)
{
    return (long)user->orig_ax;
}

/* `index` is 0, 1 or 2. */
static __always_inline __u64 system_call_argument(const struct saved_registers *user, int index)
{
    return index == 0 ? user->di : index == 1 ? user->si : user->dx;
}

/* The processor's part of a task_struct. libbpf finds the offset in the running kernel's BTF. */
struct thread_struct {
    unsigned long fsbase;
} __attribute__((preserve_access_index));

static __always_inline __u64 thread_pointer(const struct thread_struct *thread)
{
    return thread->fsbase;
}

/* The processor's part of an mm_struct. */
typedef struct {
    struct {
        __s64 counter;
    } __attribute__((preserve_access_index)) tlb_gen;
} __attribute__((preserve_access_index)) mm_context_t;

/* Counts the flushes of the process's TLB. The kernel frees no page of the process, and none of its
 * page tables, before it has cleared the entry and then raised this count. */
static __always_inline __u64 tlb_flushes(const mm_context_t *context)
{
    __u64 count;
    bpf_probe_read_kernel(&count, sizeof count, &context->tlb_gen.counter);
    return count;
}

/* Whether the 8 bytes of code end in a call: a direct one, or one through a register or through
 * memory. The second byte of those says how long they are. */
static __always_inline int ends_in_call(__u64 code)
{
    return (code >> 24 & 0xff) == 0xe8 || (code >> 48 & 0x38ff) == 0x10ff ||
           (code >> 40 & 0xb8ff) == 0x10ff || (code >> 32 & 0xffff) == 0x54ff ||
           (code >> 16 & 0x78ff) == 0x10ff || (code >> 8 & 0x7fff) == 0x14ff;
}
