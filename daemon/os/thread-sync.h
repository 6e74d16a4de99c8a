/* Shorthands for pthread locks. The daemon avoids GLib's locks: ThreadSanitizer cannot see them. */
#pragma once

#include <glib.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Locks the mutex until the end of the enclosing scope. */
#define scoped_lock(mutex)                                                                       \
    __attribute__((cleanup(mutex_leave_scope), unused)) pthread_mutex_t *locked_mutex = (mutex); \
    pthread_mutex_lock(locked_mutex)

static inline void mutex_leave_scope(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}

/* Initializes a condition variable for condition_wait_until(). */
static inline void condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

/* Returns false on timeout. `until_us` is on the clock of g_get_monotonic_time(). */
static inline bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                        int64_t until_us)
{
    struct timespec until = {until_us / G_USEC_PER_SEC, until_us % G_USEC_PER_SEC * 1000};
    return pthread_cond_timedwait(condition, mutex, &until) == 0;
}
