#include "daemon/os/timed-call.h"

#include <fcntl.h>
#include <glib.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "common/clock.h"
#include "common/scoped.h"

#define LOOK_INTERVAL_NS NS_PER_MS
#define SLEEP_MAX_NS (50 * NS_PER_MS)
/* Rate limit on waiting for helpers that sleep: a twentieth of the time, with this much saved. */
#define SLEEP_SAVED_NS (200 * NS_PER_MS)
#define SLEEP_COST_FACTOR 20
#define ABANDONED_MAX 64

struct helper {
    pthread_t thread;
    pid_t tid; /* atomic; 0 until the thread has started */
    sem_t asked;
    sem_t answered;
    uint32_t uid;
    void (*call)(void *data); /* NULL to make the thread end */
    void *data;
};

/* Static, because these threads can outlive every struct. */
static struct helper *ready;
static struct helper *abandoned[ABANDONED_MAX];
static size_t abandoned_count;
static int64_t sleep_paid_off_ns; /* the moment when all that is saved is there again */

static void *run_helper(void *pointer)
{
    struct helper *helper = pointer;
    __atomic_store_n(&helper->tid, gettid(), __ATOMIC_RELAXED);
    for (;;) {
        while (sem_wait(&helper->asked) < 0)
            continue;
        if (!helper->call)
            return NULL;
        helper->call(helper->data);
        sem_post(&helper->answered);
    }
}

static struct helper *helper_new(void)
{
    g_autofree struct helper *helper = g_new0(struct helper, 1);
    sem_init(&helper->asked, 0, 0);
    sem_init(&helper->answered, 0, 0);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&helper->thread, NULL, run_helper, helper);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure ? NULL : g_steal_pointer(&helper);
}

/* Its call has returned. */
static void helper_free(struct helper *helper)
{
    helper->call = NULL;
    sem_post(&helper->asked);
    pthread_join(helper->thread, NULL);
    g_free(helper->data);
    g_free(helper);
}

static bool is_refused(uint32_t uid)
{
    bool is_stuck = false;
    for (size_t i = abandoned_count; i-- > 0;) {
        if (sem_trywait(&abandoned[i]->answered) == 0) {
            helper_free(abandoned[i]);
            abandoned[i] = abandoned[--abandoned_count];
        } else {
            is_stuck |= abandoned[i]->uid == uid;
        }
    }
    return is_stuck || abandoned_count == ABANDONED_MAX;
}

static bool is_asleep(const struct helper *helper)
{
    pid_t tid = __atomic_load_n(&helper->tid, __ATOMIC_RELAXED);
    if (!tid)
        return false;
    char text[64] = "";
    snprintf(text, sizeof text, "/proc/self/task/%d/stat", tid);
    scoped_fd int fd = open(text, O_RDONLY | O_CLOEXEC);
    const char *name_end = read(fd, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    return !name_end || !g_str_has_prefix(name_end, ") R");
}

/* Charges a look that found the helper asleep. False when nothing is left to pay with. */
static bool pay_for_sleep(void)
{
    int64_t now_ns = clock_boot_ns();
    if (sleep_paid_off_ns > now_ns + SLEEP_SAVED_NS * SLEEP_COST_FACTOR)
        return false;
    sleep_paid_off_ns = MAX(sleep_paid_off_ns, now_ns) + LOOK_INTERVAL_NS * SLEEP_COST_FACTOR;
    return true;
}

static bool await_answer(struct helper *helper)
{
    for (int64_t slept_ns = 0;;) {
        int64_t until_ns = g_get_monotonic_time() * NS_PER_US + LOOK_INTERVAL_NS;
        struct timespec until = {until_ns / NS_PER_S, until_ns % NS_PER_S};
        if (sem_clockwait(&helper->answered, CLOCK_MONOTONIC, &until) == 0)
            return true;
        if (!is_asleep(helper))
            continue;
        slept_ns += LOOK_INTERVAL_NS;
        /* It also sleeps when it has just answered. */
        if (slept_ns > SLEEP_MAX_NS || !pay_for_sleep())
            return sem_trywait(&helper->answered) == 0;
    }
}

bool timed_call(uint32_t uid, void (*call)(void *data), void *data, size_t size)
{
    if (is_refused(uid))
        return false;
    struct helper *helper = ready ? g_steal_pointer(&ready) : helper_new();
    if (!helper)
        return false;
    helper->uid = uid;
    helper->call = call;
    helper->data = g_memdup2(data, size);
    sem_post(&helper->asked);
    if (!await_answer(helper)) {
        abandoned[abandoned_count++] = helper;
        return false;
    }
    memcpy(data, helper->data, size);
    g_clear_pointer(&helper->data, g_free);
    ready = helper;
    return true;
}
