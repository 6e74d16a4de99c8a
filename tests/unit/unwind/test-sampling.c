/* Samples this process by a timer's signal, and unwinds through libc, signal frames and threads. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "tests/unit/unwind/own-process.h"

#define SAMPLES 200
#define STACK_MAX_BYTES (256 << 10)

/* This state is static, since a signal handler gets no context argument. */
static struct {
    uintptr_t top;
    uintptr_t witness; /* a return address that every sample must have */
    volatile size_t count;
    struct snapshot snapshots[SAMPLES];
    uint8_t bytes[SAMPLES][STACK_MAX_BYTES];
    timer_t timer;
} samples;

/* Arms the timer for one tick only, so that the program runs between ticks however slow the machine
 * is. */
static void arm_timer(void)
{
    timer_settime(samples.timer, 0, &(struct itimerspec){.it_value.tv_nsec = 200000}, NULL);
}

static void on_tick(G_GNUC_UNUSED int signal, G_GNUC_UNUSED siginfo_t *info, void *context)
{
    snapshot_take(&samples.snapshots[samples.count], context, samples.top,
                  samples.bytes[samples.count], STACK_MAX_BYTES);
    if (++samples.count < SAMPLES)
        arm_timer();
}

static int compare_as_text(const void *left, const void *right)
{
    char texts[2][32];
    g_snprintf(texts[0], sizeof texts[0], "%g", *(const double *)left);
    g_snprintf(texts[1], sizeof texts[1], "%g", *(const double *)right);
    return strcmp(texts[0], texts[1]);
}

static void sort_until_sampled(G_GNUC_UNUSED int signal)
{
    arm_timer();
    while (samples.count < SAMPLES) {
        double numbers[64];
        for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
            numbers[i] = (double)(i * 37 % 64) / 7;
        qsort(numbers, G_N_ELEMENTS(numbers), sizeof *numbers, compare_as_text);
    }
}

static void sort_in_handler(G_GNUC_UNUSED int signal)
{
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = sort_until_sampled}, NULL);
    raise(SIGUSR2);
}

static void sort_in_nested_handlers(G_GNUC_UNUSED int signal)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = sort_in_handler}, NULL);
    raise(SIGUSR1);
}

__attribute__((noinline)) static void *sample(void *work)
{
    samples.top = own_stack_top();
    samples.witness = (uintptr_t)__builtin_return_address(0);
    samples.count = 0;
    sigaction(SIGPROF, &(struct sigaction){.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO}, NULL);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF};
    event._sigev_un._tid = gettid();
    g_assert_cmpint(timer_create(CLOCK_MONOTONIC, &event, &samples.timer), ==, 0);
    ((void (*)(int))work)(0);
    timer_delete(samples.timer);
    return NULL;
}

static void check_samples(void)
{
    g_autofree struct frame_list *frames = g_new(struct frame_list, 1);
    struct own_process *process = own_process_new(NULL);
    size_t whole = 0;
    for (size_t i = 0; i < SAMPLES; i++) {
        if (own_process_unwind(process, &samples.snapshots[i], frames) != UNWIND_WHOLE)
            continue;
        whole++;
        size_t witnesses = 0;
        for (size_t j = 0; j < frames->count; j++)
            witnesses += (uintptr_t)frames->frames[j].location == samples.witness - 1;
        g_assert_cmpuint(witnesses, ==, 1);
    }
    g_assert_cmpuint(whole, >=, SAMPLES * 98 / 100);
    own_process_free(process);
}

static void test_main_thread(const void *work)
{
    sample((void *)work);
    check_samples();
}

static void test_other_thread(const void *work)
{
    pthread_t thread;
    g_assert_cmpint(pthread_create(&thread, NULL, sample, (void *)work), ==, 0);
    pthread_join(thread, NULL);
    check_samples();
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/sampling/qsort", sort_until_sampled, test_main_thread);
    g_test_add_data_func("/sampling/signals", sort_in_nested_handlers, test_main_thread);
    g_test_add_data_func("/sampling/thread", sort_until_sampled, test_other_thread);
    g_test_add_data_func("/sampling/thread-signals", sort_in_nested_handlers, test_other_thread);
    return g_test_run();
}
