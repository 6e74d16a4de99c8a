/* Works out from the scheduler's counters what a thread did between two sweeps. */
#pragma once

#include <stdbool.h>

#include "daemon/capture/bpf/sweep.h"
#include "daemon/capture/waits/wait-sum.h"

/* A running thread's CPU time lags by up to a tick, so one interval's error cancels the next one's.
 */
#define COUNTER_LAG_MAX_NS (10 * NS_PER_MS)

struct thread_interval {
    int64_t wait_end_ns;   /* of the wait that the earlier sweep found, or that sweep's time */
    int64_t wait_start_ns; /* of the wait that the later sweep found, or that sweep's time */
    /* These lie between those two times. */
    struct wait_sum blocked; /* may be a little under 0 */
    struct wait_sum queued;
};

bool thread_has_run(const struct thread_state *last, const struct thread_state *state);

/* `began_ns` is the start of the wait that `last` is in. `watch` may be NULL. `stolen_ns` is the
 * time that the thread ran, but that its counter lacks. */
struct thread_interval thread_interval_between(const struct thread_state *last, int64_t began_ns,
                                               const struct thread_state *state,
                                               const struct thread_watch *watch, int64_t stolen_ns);

/* Returns when the wait of `last` ended, for a thread that is gone at `now_ns`. */
int64_t thread_last_wait_end_ns(const struct thread_state *last, int64_t began_ns,
                                const struct thread_watch *watch, int64_t now_ns);
