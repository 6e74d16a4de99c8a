/* Does what its argument names over and over, so that samples land on its every instruction. */
#include <dlfcn.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "../spin.h"

#define REPEAT(count)                                                       \
    for (double start = thread_seconds(); thread_seconds() < start + 0.25;) \
        for (int round = 0; round < (count); round++)

static ucontext_t scheduler_context, coroutine_context;
static jmp_buf escape;

FRAME static void coroutine_work(void)
{
    for (int step = 0; step < 500; step++)
        __asm__ volatile("");
}

FRAME static void coroutine(void)
{
    for (;;) {
        coroutine_work();
        swapcontext(&coroutine_context, &scheduler_context);
    }
}

FRAME static void coroutines(void)
{
    static char stack[64 << 10];
    getcontext(&coroutine_context);
    coroutine_context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&coroutine_context, coroutine, 0);
    REPEAT(1000)
    swapcontext(&scheduler_context, &coroutine_context);
}

FRAME static void leap(void)
{
    longjmp(escape, 1);
}

FRAME static void land(void)
{
    if (!setjmp(escape))
        leap();
}

FRAME static void jumps(void)
{
    REPEAT(10000)
    land();
}

FRAME static void handler(int number)
{
}

FRAME static void signals(void)
{
    signal(SIGUSR1, handler);
    REPEAT(100)
    raise(SIGUSR1);
}

FRAME static void spawns(void)
{
    pid_t child;
    REPEAT(1)
    posix_spawn(&child, "/no/such/program", NULL, NULL, (char *[]){"none", NULL}, environ);
}

FRAME static void loads(void)
{
    REPEAT(1)
    dlclose(dlopen("libm.so.6", RTLD_NOW));
}

/* With LD_BIND_NOT, the loader binds each call afresh. */
FRAME static void imports(void)
{
    REPEAT(10000)
    sched_getcpu();
}

FRAME static void faults(void)
{
    volatile char *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REPEAT(100)
    {
        *page = 1;
        madvise((void *)page, 1, MADV_DONTNEED);
    }
}

FRAME static void clocks(void)
{
    struct timespec now;
    REPEAT(10000)
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

FRAME int main(int argc, char **argv)
{
#define OFFER(function)                  \
    if (strcmp(argv[1], #function) == 0) \
    function()
    OFFER(coroutines);
    OFFER(jumps);
    OFFER(signals);
    OFFER(spawns);
    OFFER(loads);
    OFFER(imports);
    OFFER(faults);
    OFFER(clocks);
    return 0;
}
