/* What every thread did while one thread stalled. Threads of one process that did the same share an
 * entry, so that a pool of a thousand takes one line. */
#pragma once

#include "client/analysis/stalls.h"

struct activity {
    bool is_wait;
    enum wait_reason reason;
    bool is_idle;      /* all of the waiting is idle */
    bool is_neighbour; /* the threads are in the stalled thread's process */
    /* For a wait, the function that waited. For CPU time, the innermost user function that has over
     * half of each thread's, or else the root. */
    uint32_t function;
    uint32_t stack;  /* for view_stack(): a heavy one that has `function` */
    guint depth;     /* the index of `function` in view_stack_frames() of that stack */
    uint32_t thread; /* dictionary id of the thread that had that stack */
    uint32_t thread_count;
    int64_t time_ns;   /* the sum over the threads */
    int64_t summed_ns; /* the part of `time_ns` that is sums of short waits */

    /* private */
    int64_t stack_ns;
};

struct moment {
    struct activity stall; /* its `thread_count` is 0 if the thread has no timed wait */
    /* struct activity, of the other threads: those of the stalled thread's process, then those of
     * other processes, and last the idle waits in its process. Other idle waits are left out. */
    GArray *others;
};

/* `view` covers the time of the stall, and `tid` is the thread that stalled. */
struct moment *moment_new(const struct view *view, uint32_t tid);
/* For one of the view's own stalls, which may be a pool's. */
struct moment *moment_new_of_stall(const struct view *view, const struct stall *stall);
void moment_free(struct moment *moment);
DEFINE_SCOPED(moment, moment_free)
