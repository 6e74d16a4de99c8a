/* A view's totals split by thread, for the few analyses and exports that tell threads apart. The
 * view's own stacks merge all threads of one group, which takes far less memory. So these
 * functions may sum the samples again, and must not be called after profile_drop_samples(). */
#pragma once

#include "client/model/view.h"

/* One thread's part of one of the view's stacks. */
struct thread_stack {
    uint32_t thread; /* dictionary id */
    uint32_t stack;  /* for view_stack() */
    uint64_t samples;
    int64_t weight_ns;
};

/* Returns a new array of struct thread_stack, in the order of their first samples. */
GArray *view_thread_stacks(const struct view *view);

/* Returns what the view shows of each thread, indexed by dictionary thread id. The caller frees the
 * array. */
struct thread_total *view_thread_totals(const struct view *view);
