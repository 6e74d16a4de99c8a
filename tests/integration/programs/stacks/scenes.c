/* Spins in one unusual place after another, each with a leaf of its own. */
#include <alloca.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../spin.h"

#define SECONDS 0.03
#define STACK_BYTES (256 << 10)
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")
#define LEAF(name)               \
    FRAME static void name(void) \
    {                            \
        SPIN(SECONDS);           \
    }

LEAF(in_constructor)
LEAF(in_exit_handler)
LEAF(in_recursion)
LEAF(in_array)
LEAF(in_alloca)
LEAF(in_realigned)
LEAF(in_comparison)
LEAF(in_switch)
LEAF(in_handler)
LEAF(in_nested_handler)
LEAF(in_alternate_handler)
LEAF(in_fault_handler)
LEAF(in_thread)
LEAF(in_own_stack)
LEAF(in_clone)
LEAF(in_vfork)
LEAF(in_fork)
LEAF(in_no_return)

static void (*volatile chosen_leaf)(void);
static jmp_buf escape;

static char *new_stack(void)
{
    return mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

FRAME __attribute__((constructor)) static void constructor(void)
{
    in_constructor();
}

FRAME static void exit_handler(void)
{
    in_exit_handler();
}

FRAME static void recurse(int depth)
{
    depth > 1 ? recurse(depth - 1) : in_recursion();
    KEEP(depth);
}

FRAME static void recursion(void)
{
    recurse(2000);
}

FRAME static void array(void)
{
    char bytes[200 << 10];
    KEEP(bytes);
    in_array();
}

FRAME static void variable_array(int size)
{
    char bytes[size];
    KEEP(bytes);
    for (int i = 0; i < 3; i++)
        KEEP(alloca(size));
    in_alloca();
}

FRAME static void realigned(void)
{
    _Alignas(256) char bytes[256];
    KEEP(bytes);
    in_realigned();
    variable_array(1000);
}

FRAME static int compare(const void *left, const void *right)
{
    in_comparison();
    return *(const char *)left - *(const char *)right;
}

FRAME static void sort(void)
{
    char letters[] = "ab";
    qsort(letters, 2, 1, compare);
}

FRAME static void choose(int which)
{
    switch (which) {
    case 0:
        abort();
    case 1:
        getpid();
        break;
    case 2:
        in_switch();
        break;
    case 3:
        getuid();
        break;
    case 4:
        getgid();
        break;
    case 5:
        exit(1);
    }
}

FRAME __attribute__((noreturn)) static void never_return(void)
{
    in_no_return();
    longjmp(escape, 1);
}

FRAME static void jump(void)
{
    if (!setjmp(escape))
        never_return();
    choose(2);
}

FRAME static void inner_handler(int number)
{
    chosen_leaf();
}

FRAME static void outer_handler(int number)
{
    in_handler();
    raise(SIGUSR2);
}

FRAME static void signals(void)
{
    signal(SIGUSR1, outer_handler);
    signal(SIGUSR2, inner_handler);
    chosen_leaf = in_nested_handler;
    raise(SIGUSR1);
}

FRAME static void alternate_handler(int number)
{
    in_alternate_handler();
}

FRAME static void fault_handler(int number, siginfo_t *info, void *context)
{
    in_fault_handler();
    mprotect(info->si_addr, 1, PROT_WRITE);
}

FRAME static void touch(volatile char *page)
{
    *page = 1;
}

/* One alternate stack is a mapping, and the other lies within the stack that it stands in for. */
FRAME static void alternate(void)
{
    sigaltstack(&(stack_t){.ss_sp = new_stack(), .ss_size = STACK_BYTES}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = alternate_handler, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR1);

    char local[40001];
    sigaltstack(&(stack_t){.ss_sp = local, .ss_size = sizeof local}, NULL);
    struct sigaction action = {.sa_sigaction = fault_handler, .sa_flags = SA_ONSTACK | SA_SIGINFO};
    sigaction(SIGSEGV, &action, NULL);
    touch(mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

FRAME static void *thread_main(void *unused)
{
    chosen_leaf();
    return unused;
}

FRAME static void threads(void)
{
    pthread_t thread;
    chosen_leaf = in_thread;
    pthread_create(&thread, NULL, thread_main, NULL);
    pthread_join(thread, NULL);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, new_stack(), STACK_BYTES);
    chosen_leaf = in_own_stack;
    pthread_create(&thread, &attributes, thread_main, NULL);
    pthread_join(thread, NULL);
}

FRAME static int clone_main(void *unused)
{
    in_clone();
    return 0;
}

FRAME static void children(void)
{
    clone(clone_main, new_stack() + STACK_BYTES, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);
    if (vfork() == 0) {
        in_vfork();
        _exit(0);
    }
    if (fork() == 0) {
        in_fork();
        _exit(0);
    }
    while (wait(NULL) > 0)
        continue;
}

FRAME int main(void)
{
    atexit(exit_handler);
    recursion();
    array();
    realigned();
    sort();
    jump();
    signals();
    alternate();
    threads();
    children();
    exit(0);
}
