#include "daemon/capture/waits/thread-interval.h"

#include <glib.h>

/* Readers would join two waits that touch. */
#define RUN_MIN_NS (2 * NS_PER_US)

bool thread_has_run(const struct thread_state *last, const struct thread_state *state)
{
    return state->sleeps != last->sleeps || state->preemptions != last->preemptions ||
           state->activity == THREAD_RUNNING || last->activity == THREAD_RUNNING;
}

/* Returns when the last wait ended, given a later arrival and that the wait still went on at
 * `unchanged_ns`. Only the first arrival tells exactly. */
static int64_t find_end_ns(const struct thread_state *last, int64_t began_ns,
                           const struct thread_arrival *arrival, int64_t unchanged_ns,
                           int64_t changed_ns)
{
    int64_t arrived_ns = (int64_t)arrival->time_ns;
    bool is_plausible = arrived_ns >= unchanged_ns - COUNTER_LAG_MAX_NS &&
                        arrived_ns <= changed_ns + COUNTER_LAG_MAX_NS;
    if (is_plausible && arrival->count == last->arrival.count + 1) {
        /* Some kernels note that a thread is queued while it sleeps, and count all that as delay.
         */
        bool was_woken = last->activity == THREAD_BLOCKED && !last->queued_ns;
        return arrived_ns - (was_woken ? (int64_t)(arrival->delay_ns - last->arrival.delay_ns) : 0);
    }
    int64_t latest_ns = is_plausible ? MIN(arrived_ns, changed_ns) : changed_ns;
    if (latest_ns - unchanged_ns > 3 * SWEEP_WATCH_INTERVAL_NS)
        return unchanged_ns;
    /* On average, a wait that is found goes on for as long again. */
    return unchanged_ns + MIN((latest_ns - unchanged_ns) / 2, unchanged_ns - began_ns);
}

static int64_t date_end(const struct thread_state *last, int64_t began_ns,
                        const struct thread_arrival *arrival, const struct thread_watch *watch,
                        int64_t now_ns)
{
    int64_t seen_ns = (int64_t)last->seen_ns;
    int64_t unchanged_ns = watch ? MAX((int64_t)watch->unchanged_ns, seen_ns) : seen_ns;
    int64_t end_ns =
        watch && watch->changed_ns
            ? find_end_ns(last, began_ns, &watch->arrival, unchanged_ns, (int64_t)watch->changed_ns)
            : find_end_ns(last, began_ns, arrival, unchanged_ns, now_ns);
    return CLAMP(end_ns, seen_ns, MAX(now_ns, seen_ns));
}

/* Returns when the thread last left the CPU. */
static int64_t find_departure_ns(const struct thread_state *last, const struct thread_state *state,
                                 int64_t stolen_ns)
{
    uint64_t run_ns = state->run_ns - last->run_ns;
    uint32_t arrivals = state->arrival.count - last->arrival.count;
    if (!arrivals)
        return (int64_t)(last->seen_ns + run_ns) + stolen_ns;
    uint64_t slice_ns = state->slice_ns <= run_ns ? state->slice_ns : run_ns / arrivals;
    double stolen_share = run_ns ? (double)stolen_ns / (double)run_ns : 0;
    return (int64_t)(state->arrival.time_ns + slice_ns) +
           (int64_t)((double)slice_ns * stolen_share);
}

static int64_t total_delay_ns(const struct thread_state *state)
{
    bool is_queued = state->queued_ns && state->queued_ns < state->seen_ns;
    return (int64_t)(state->arrival.delay_ns + (is_queued ? state->seen_ns - state->queued_ns : 0));
}

/* Leaves out the time in the run queue that belongs to the two waits that the sweeps found. */
static int64_t find_queued_ns(const struct thread_state *last, const struct thread_state *state,
                              const struct thread_interval *interval)
{
    int64_t delay_ns = total_delay_ns(state) - total_delay_ns(last);
    if (last->queued_ns)
        delay_ns -= interval->wait_end_ns - (int64_t)last->seen_ns;
    if (state->queued_ns)
        delay_ns -= (int64_t)state->seen_ns - MAX((int64_t)state->queued_ns, interval->wait_end_ns);
    return CLAMP(delay_ns, 0, interval->wait_start_ns - interval->wait_end_ns);
}

struct thread_interval thread_interval_between(const struct thread_state *last, int64_t began_ns,
                                               const struct thread_state *state,
                                               const struct thread_watch *watch, int64_t stolen_ns)
{
    int64_t since_ns = (int64_t)last->seen_ns;
    int64_t now_ns = MAX((int64_t)state->seen_ns, since_ns);
    if (!thread_has_run(last, state)) {
        int64_t woken_ns = CLAMP((int64_t)state->queued_ns, since_ns, now_ns);
        return (struct thread_interval){.wait_end_ns = woken_ns, .wait_start_ns = woken_ns};
    }

    int64_t end_ns = last->activity == THREAD_RUNNING
                         ? since_ns
                         : date_end(last, began_ns, &state->arrival, watch, now_ns);
    int64_t start_ns =
        state->activity == THREAD_RUNNING ? now_ns : find_departure_ns(last, state, stolen_ns);
    if (state->activity == THREAD_RUNNABLE)
        start_ns = MAX(start_ns, (int64_t)state->queued_ns);
    start_ns = MIN(MAX(start_ns, end_ns + RUN_MIN_NS), now_ns);

    struct thread_interval interval = {.wait_end_ns = end_ns, .wait_start_ns = start_ns};
    int64_t queued_ns = find_queued_ns(last, state, &interval);
    interval.queued =
        (struct wait_sum){queued_ns, end_ns, start_ns, state->arrival.count - last->arrival.count};
    uint32_t sleeps = state->sleeps - last->sleeps;
    sleeps -= sleeps && state->activity == THREAD_BLOCKED;
    int64_t run_ns = (int64_t)(state->run_ns - last->run_ns) + stolen_ns;
    /* Whatever else is missing from a thread that never slept went to interrupts. */
    if (sleeps || last->activity == THREAD_BLOCKED)
        interval.blocked =
            (struct wait_sum){start_ns - end_ns - queued_ns - run_ns, end_ns, start_ns, sleeps};
    return interval;
}

int64_t thread_last_wait_end_ns(const struct thread_state *last, int64_t began_ns,
                                const struct thread_watch *watch, int64_t now_ns)
{
    return watch ? date_end(last, began_ns, &last->arrival, watch, now_ns) : (int64_t)last->seen_ns;
}
