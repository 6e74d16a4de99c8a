/* Hand-written functions without CFI, under a caller whose frame pointer would lead past them. */
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#include "../spin.h"

void pushes(void), empty_fde(void), misleading(void), label(void), endless(void);

#define FUNCTION(name, code) \
    ".type " #name ", @function\n" #name ":\n" code "\n.size " #name ", . - " #name "\n"
#define LOOP "mov $1000000, %ecx; 1: dec %ecx; jnz 1b\n"

// clang-format off
__asm__(".text\n"
        FUNCTION(pushes, "push %rbx; push %rbp; xor %ebp, %ebp\n" LOOP "pop %rbp; pop %rbx; ret")
        FUNCTION(empty_fde, ".cfi_startproc; sub $24, %rsp\n" LOOP "add $24, %rsp; ret; .cfi_endproc")
        /* After the call that does not return comes code for a smaller frame. */
        FUNCTION(misleading, "sub $24, %rsp\n" LOOP
                 "jz 2f; call abort@PLT; add $8, %rsp; ret; 2: add $24, %rsp; ret")
        "label:\n" LOOP "ret\n"
        FUNCTION(endless, "push %rbx; 1: jmp 1b"));
// clang-format on

FRAME static void caller(void (*function)(void))
{
    for (double start = thread_seconds(); thread_seconds() < start + 0.04;)
        function();
}

static void leave(int number)
{
    _exit(0);
}

FRAME int main(void)
{
    caller(pushes);
    caller(empty_fde);
    caller(misleading);
    caller(label);
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = leave}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 60000}, NULL);
    caller(endless);
    return 0;
}
