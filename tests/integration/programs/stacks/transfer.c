/* Spins in a switch of stacks that has no CFI. A sample's bytes hold both stacks. */
#include "../spin.h"

void transfer(void **from, void *to, long spins);

/* Nothing but the origin of %rbx tells this from a function that realigns its stack. */
__asm__(".text; .type transfer, @function; transfer:\n"
        "push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov %rsi, %rbx\n"
        "1: dec %rdx; jnz 1b\n"
        "mov %rbx, %rsp; pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret\n"
        ".size transfer, . - transfer");

static void *first, *second;

FRAME static void answer(void)
{
    for (;;)
        transfer(&second, first, 1);
}

FRAME static void ask(void)
{
    while (thread_seconds() < 0.2)
        transfer(&first, second, 1000000);
}

FRAME int main(void)
{
    _Alignas(16) void *stack[512] = {[510] = answer};
    second = &stack[510 - 6];
    ask();
    return 0;
}
