/*
 * Holds pointers to a word in the places where profd looks for stacks, and prints for each scene
 * how often one sample has read the word at most. A hardware watchpoint counts the reads. With the
 * argument "driver", the word is in a ring of io_uring, which is mapped as a device's memory is.
 */
#include <err.h>
#include <linux/hw_breakpoint.h>
#include <linux/io_uring.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "../spin.h"

#define RING_ENTRIES 32768
#define RING_BYTES (RING_ENTRIES * sizeof(struct io_uring_sqe))
#define STACK_BYTES (32 << 10)

static char *ring;
static char *doorbell;
static int counter_fd;
static unsigned long most_reads;
static __thread char *volatile thread_local_pointer;

static void hold(void *first, void *second, void *third)
{
    void *volatile words[] = {first, second, third};
    unsigned long before = 0, count;
    double end = thread_seconds() + 0.05;
    for (int is_last = 0; !is_last; before = count) {
        is_last = thread_seconds() > end;
        if (read(counter_fd, &count, sizeof count) < 0)
            err(1, "no watchpoint");
        most_reads = count - before > most_reads ? count - before : most_reads;
    }
    (void)words;
}

static void hold_nothing(void)
{
    hold(NULL, NULL, NULL);
}

static void hold_link(void)
{
    hold(doorbell, NULL, NULL);
}

static void on_fiber(void (*function)(void), char *stack)
{
    ucontext_t caller, fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    fiber.uc_link = &caller;
    makecontext(&fiber, function, 0);
    swapcontext(&caller, &fiber);
}

static void past_top(void)
{
    on_fiber(hold_nothing, ring - STACK_BYTES);
}

/* The search for return addresses keeps to the end of what is copied. */
static void return_address(void)
{
    char *stack = ring - 8 * STACK_BYTES;
    for (char **word = (char **)(stack + STACK_BYTES); word < (char **)(stack + 4 * STACK_BYTES);)
        *word++ = doorbell + 1;
    on_fiber(hold_nothing, stack);
}

static void stack_link(void)
{
    on_fiber(hold_link, ring - 16 * STACK_BYTES);
}

/* Each pointer leads to the thread's own stack, and each word there to the doorbell. */
static void many_pointers(void)
{
    char *volatile words[8];
    for (size_t i = 0; i < 8; i++)
        words[i] = doorbell + 1;
    char *stack = ring - 12 * STACK_BYTES;
    for (size_t i = 0; i < 2 * STACK_BYTES / sizeof(void *); i++)
        ((void **)(stack + STACK_BYTES))[i] = (void *)words;
    on_fiber(hold_nothing, stack);
}

static void like_go(void)
{
    sigaltstack(&(stack_t){.ss_sp = malloc(32 << 10), .ss_size = 32 << 10}, NULL);
    thread_local_pointer = doorbell;
    hold_nothing();
}

FRAME static void like_ocaml(void)
{
    sigaltstack(&(stack_t){.ss_sp = (char *)malloc(50000) + 8, .ss_size = 40000}, NULL);
    hold(__builtin_return_address(0), doorbell, doorbell + 8);
}

static void *count_reads(void *scene)
{
    struct perf_event_attr watchpoint = {
        .type = PERF_TYPE_BREAKPOINT,
        .size = sizeof watchpoint,
        .bp_type = HW_BREAKPOINT_RW,
        .bp_addr = (unsigned long)doorbell,
        .bp_len = HW_BREAKPOINT_LEN_8,
    };
    most_reads = 0;
    counter_fd = (int)syscall(SYS_perf_event_open, &watchpoint, 0, -1, -1, 0);
    ((void (*)(void))scene)();
    printf("%lu\n", most_reads);
    close(counter_fd);
    return NULL;
}

int main(int argc, char **argv)
{
    int access = PROT_READ | PROT_WRITE;
    int fd = (int)syscall(SYS_io_uring_setup, RING_ENTRIES, &(struct io_uring_params){0});
    ring = argc > 1 && !strcmp(argv[1], "driver")
               ? mmap(NULL, RING_BYTES, access, MAP_SHARED, fd, IORING_OFF_SQES)
               : mmap(NULL, RING_BYTES, access, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (ring == MAP_FAILED ||
        mmap(ring - 16 * STACK_BYTES, 16 * STACK_BYTES, access,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED)
        err(1, "cannot map the ring or the stacks below it");
    memset(ring, 0, RING_BYTES);
    doorbell = ring + 64;

    void *scenes[] = {past_top, stack_link, return_address, like_go, like_ocaml, many_pointers};
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, count_reads, scenes[i]);
        pthread_join(thread, NULL);
    }
    return 0;
}
