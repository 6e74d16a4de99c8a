/* Calls assembly that keeps its frame in ways that no compiler does, for 0.3 s of CPU time. */
#include "../spin.h"

#define WORK "mov $3, %edi; 1: dec %edi; jnz 1b\n"
#define ENTRY(name) ".pushsection .data; .quad 9f; .popsection; .p2align 4; 9: " #name ":\n"

extern void (*const idioms[])(void);

/* Only a table points to the functions, so in a stripped program nothing marks their starts. */
// clang-format off
__asm__(".pushsection .data; .p2align 3; idioms: .popsection; .text\n"
        ENTRY(in_saved_register)
        "push %r14; mov %rsp, %r14; sub $200, %rsp; and $-128, %rsp\n" WORK
        "mov %r14, %rsp; pop %r14; ret\n"

        ENTRY(in_stack_word)
        "push %rbp; mov %rsp, %rax; and $-64, %rsp; sub $64, %rsp; mov %rax, 8(%rsp)\n"
        "xor %eax, %eax; xor %ebp, %ebp\n" WORK "mov 8(%rsp), %rsp; pop %rbp; ret\n"

        ENTRY(saved_through_a_copy)
        "mov %rsp, %rax; push %rbx; push %rbp; lea -300(%rsp), %rbx; and $-256, %rbx\n"
        "mov %rbx, %rsp; mov %rax, (%rsp); xor %ebp, %ebp\n" WORK
        "mov (%rsp), %rsi; mov -16(%rsi), %rbp; mov -8(%rsi), %rbx; lea (%rsi), %rsp; ret\n"

        ENTRY(in_scratch_register)
        "mov %rsp, %rcx; and $-32, %rsp; call helper; sub $8, %rsp; call helper\n"
        "mov %rcx, %rsp; ret\n"

        ENTRY(unaligned_calls)
        "call outer_helper; push %rbx; call helper; pop %rbx; ret\n"

        ENTRY(unrolled)
        "push %rbx; mov %rsp, %rbx; and $-64, %rsp; cmp %eax, %eax; je 2f\n"
        ".rept 6000; addps %xmm0, %xmm1; .endr\n"
        "femms; vpperm %xmm0, %xmm1, %xmm2, %xmm3\n"
        "2: mov %rbx, %rsp; pop %rbx; ret\n"

        "outer_helper: call helper; call helper; ret\n"
        "helper:\n" WORK "ret\n"

        /* The FDE's one row is right for the body alone, which ends in jumps like an interpreter. */
        ENTRY(interpreter)
        "sub $24, %rsp; call .Linterpret; add $24, %rsp; ret\n"
        ".cfi_startproc; .cfi_def_cfa_offset 32; .cfi_offset %rbx, -16\n"
        ".Linterpret: push %rbx; sub $16, %rsp; lea 2f(%rip), %rbx; jmp *%rbx\n"
        "2: call 4f; lea 3f(%rip), %rbx; jmp *%rbx\n"
        "3: add $16, %rsp; pop %rbx; ret\n"
        "4: push %rbp; xor %ebp, %ebp\n" WORK "pop %rbp; ret; .cfi_endproc\n"

        ".pushsection .data; .quad 0; .popsection");
// clang-format on

FRAME int main(void)
{
    /* The array makes this frame depend on rbp, which the assembly must therefore give back. */
    volatile char array[(int)thread_seconds() + 1];
    array[0] = 0;
    while (thread_seconds() < 0.3)
        for (int round = 0; round < 10000; round++)
            for (int i = 0; idioms[i]; i++)
                idioms[i]();
    return array[0];
}
