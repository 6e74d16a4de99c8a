/* Continues calls on other stacks, and starts fibers. With the argument "asleep", each scene sleeps
 * instead of spinning. */
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../spin.h"

#define STACK_BYTES (256 << 10)

/* Each of these calls `callee` on the stack that ends at `top`. */
#define DEFINE(name, code)                                                                     \
    void name(void (*callee)(void), char *top);                                                \
    __asm__(".text; .p2align 4; .type " #name ", @function; " #name ": " code "; .size " #name \
            ", . - " #name)
#define PUSH(name) "push %" #name "; .cfi_adjust_cfa_offset 8; .cfi_rel_offset %" #name ", 0;"
#define POP(name) "pop %" #name "; .cfi_adjust_cfa_offset -8; .cfi_restore %" #name ";"
#define SWITCH_KEEPING(name)                                                  \
    "mov %rsp, %" #name "; .cfi_def_cfa_register %" #name "; mov %rsi, %rsp;" \
    "call *%rdi; mov %" #name ", %rsp; .cfi_def_cfa_register %rsp;"

DEFINE(by_frame_pointer,
       ".cfi_startproc;" PUSH(rbp) SWITCH_KEEPING(rbp) POP(rbp) "ret; .cfi_endproc");
DEFINE(by_register, ".cfi_startproc;" PUSH(rbx) PUSH(r12) PUSH(r13) SWITCH_KEEPING(r12) POP(r13)
                        POP(r12) POP(rbx) "ret; .cfi_endproc");
/* The escape says that the CFA is 8 more than the word on top of the stack. */
DEFINE(by_saved_word, ".cfi_startproc; mov %rsp, -16(%rsi); lea -16(%rsi), %rsp;"
                      ".cfi_escape 0x0f, 5, 0x77, 0, 0x06, 0x23, 8; call *%rdi; pop %rsp;"
                      ".cfi_def_cfa %rsp, 8; ret; .cfi_endproc");

/* These never return. They give `callee` a return address of zero, or that of a dead end. */
DEFINE(start_at_zero, "lea -8(%rsi), %rsp; movq $0, (%rsp); jmp *%rdi");
DEFINE(start_at_dead_end, "lea -8(%rsi), %rsp; lea 1f(%rip), %rax; mov %rax, (%rsp); jmp *%rdi;"
                          "1: xor %edi, %edi; call _exit@PLT; hlt");
/* Has no unwind table, so its rule is a guess. */
DEFINE(without_table, "push %rax; call under_guess; pop %rax; ret");

static int is_asleep;
static jmp_buf fiber_end;

FRAME static void leaf(void)
{
    if (is_asleep)
        usleep(60000);
    else
        SPIN(0.06);
}

/* The space above the stack keeps other stacks and thread-local data out of any copy of it. */
static char *new_stack(void)
{
    size_t space = 1200 << 10;
    char *start = mmap(NULL, STACK_BYTES + space, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mprotect(start, STACK_BYTES, PROT_READ | PROT_WRITE))
        abort();
    return start + STACK_BYTES;
}

/* The link to the first stack is then in no register, but somewhere on the second stack. */
FRAME static void spill(int depth)
{
    __asm__ volatile("xor %%ebp, %%ebp; xor %%r12d, %%r12d" ::: "rbp", "r12");
    if (depth)
        spill(depth - 1);
    else
        leaf();
}

#define CALLER(name, call) \
    FRAME void name(void)  \
    {                      \
        call;              \
    }

CALLER(in_frame_pointer, leaf())
CALLER(in_register, leaf())
CALLER(in_saved_word, leaf())
CALLER(in_spilled, spill(4000))
CALLER(in_fourth, leaf())
CALLER(in_third, by_frame_pointer(in_fourth, new_stack()))
CALLER(in_second, by_saved_word(in_third, new_stack()))
CALLER(in_higher, leaf())
CALLER(in_lower, leaf())
CALLER(in_array, leaf())

FRAME static void *thread_main(void *older_stack)
{
    by_frame_pointer(in_higher, older_stack);
    by_register(in_lower, new_stack());
    return NULL;
}

FRAME static void with_array(void)
{
    _Alignas(16) char stack[STACK_BYTES];
    by_frame_pointer(in_array, stack + sizeof stack);
}

FRAME static void calls(void)
{
    with_array();
    by_frame_pointer(in_frame_pointer, new_stack());
    by_register(in_register, new_stack());
    by_saved_word(in_saved_word, new_stack());
    by_frame_pointer(in_spilled, new_stack());
    by_register(in_second, new_stack());
    pthread_t thread;
    pthread_create(&thread, NULL, thread_main, new_stack());
    pthread_join(thread, NULL);
}

FRAME static void hide_caller(void)
{
    void *volatile *slot = (void **)__builtin_frame_address(0) + 1;
    void *address = *slot;
    *slot = NULL;
    leaf();
    *slot = address;
}

FRAME static void far_from_caller(void)
{
    volatile char room[20000] = {0};
    hide_caller();
    room[0] = room[1];
}

CALLER(zero_fiber, leaf(); _longjmp(fiber_end, 1))
CALLER(dead_end_fiber, leaf(); _longjmp(fiber_end, 1))
CALLER(hides_in_fiber, hide_caller())
CALLER(hiding_fiber, hides_in_fiber(); _longjmp(fiber_end, 1))
CALLER(under_guess, leaf(); if (fiber_end[0].__mask_was_saved == 0) _longjmp(fiber_end, 1))

FRAME static void run_fiber(void (*start)(void (*)(void), char *), void (*entry)(void))
{
    if (!_setjmp(fiber_end))
        start(entry, new_stack());
}

FRAME static void fibers(void)
{
    run_fiber(start_at_zero, zero_fiber);
    run_fiber(start_at_dead_end, dead_end_fiber);
    run_fiber(start_at_zero, hiding_fiber);
    run_fiber(start_at_zero, (void (*)(void))without_table);
    run_fiber(start_at_dead_end, (void (*)(void))without_table);
    far_from_caller();
}

FRAME int main(int argc, char **argv)
{
    is_asleep = argc > 1;
    calls();
    fibers();
    return 0;
}
