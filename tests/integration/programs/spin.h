/* Burns CPU time by the thread's own clock, so that a busy machine changes no figure. */
#pragma once

#include <time.h>

/* A function that keeps its own frame and name: it is not inlined, cloned or merged. */
#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls))
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

static inline double thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Returns the time that it really took. The loop is a macro so that it adds no inlined frame. */
#define SPIN(seconds)                                    \
    ({                                                   \
        double spin_start = thread_seconds(), spin_took; \
        do {                                             \
            for (int step = 0; step < 200000; step++)    \
                __asm__ volatile("");                    \
            spin_took = thread_seconds() - spin_start;   \
        } while (spin_took < (seconds));                 \
        spin_took;                                       \
    })
