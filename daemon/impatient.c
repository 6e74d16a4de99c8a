#include "daemon/impatient.h"

#include <glib.h>
#include <pthread.h>
#include <string.h>

#include "common/clock.h"

#define PATIENCE_NS (500 * NS_PER_MS)
#define STUCK_MAX 16

struct errand {
    pthread_t thread;
    uint32_t uid;
    void (*call)(void *data);
    _Alignas(max_align_t) char data[];
};

/* Static, because these threads can outlive every struct. */
static struct errand *stuck[STUCK_MAX];
static size_t stuck_count;

static void *run_errand(void *pointer)
{
    struct errand *errand = pointer;
    errand->call(errand->data);
    return NULL;
}

static bool is_hopeless(uint32_t uid)
{
    for (size_t i = stuck_count; i-- > 0;) {
        if (pthread_tryjoin_np(stuck[i]->thread, NULL) == 0) {
            g_free(stuck[i]);
            stuck[i] = stuck[--stuck_count];
        } else if (stuck[i]->uid == uid) {
            return true;
        }
    }
    return stuck_count == STUCK_MAX;
}

bool impatient_call(uint32_t uid, void (*call)(void *data), void *data, size_t size)
{
    if (uid == 0) {
        call(data);
        return true;
    }
    if (is_hopeless(uid))
        return false;

    g_autofree struct errand *errand = g_malloc(sizeof *errand + size);
    errand->uid = uid;
    errand->call = call;
    memcpy(errand->data, data, size);
    if (pthread_create(&errand->thread, NULL, run_errand, errand) != 0)
        return false;

    int64_t until_ns = g_get_monotonic_time() * NS_PER_US + PATIENCE_NS;
    struct timespec until = {until_ns / NS_PER_S, until_ns % NS_PER_S};
    if (pthread_clockjoin_np(errand->thread, NULL, CLOCK_MONOTONIC, &until) != 0) {
        stuck[stuck_count++] = g_steal_pointer(&errand);
        return false;
    }
    memcpy(data, errand->data, size);
    return true;
}
