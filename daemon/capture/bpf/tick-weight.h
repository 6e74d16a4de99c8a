/*
 * Works out how much CPU time a tick of a CPU's clock stands for: the time since the previous tick,
 * less the time that the hypervisor stole. Pure, and shared by the BPF program and the daemon.
 */
#pragma once

#include <linux/types.h>

/* How late a tick may be, beyond a re-arming, and still stand for all the time before it. */
#define TICK_LATE_MAX_NS 10000000
/* A timer can be this late with no steal at all. */
#define TICK_JITTER_NS 250000
/* So that every sample can carry its stolen time. */
#define TICK_WEIGHT_MIN_NS 1000
/* Steal is taken off in steps, and the remainder carried, so that history compresses. */
#define STEAL_STEP_MAX_NS 250000
#define STEAL_STEPS_IN_PERIOD 8

struct tick {
    __u64 time_ns;
    __u64 period_ns; /* not 0 */
    __u64 late_ns;   /* since the timer was due; 0 if unknown */
    __u64 steal_ns;  /* reported since the previous tick; some of it may have happened earlier */
    __u8 is_idle;
    __u8 has_idled;   /* at any time since the previous tick */
    __u8 was_stopped; /* sampling was, since the previous tick */
};

/* One for each CPU. Starts as zeros. */
struct tick_history {
    __u64 last_ns;
    __u64 unpaid_steal_ns; /* not yet taken off any weight */
    __u64 was_idle;
};

struct tick_weight {
    __u64 cpu_ns;
    __u64 stolen_ns;
};

static inline __attribute__((always_inline)) __u64 tick_min(__u64 a, __u64 b)
{
    return a < b ? a : b;
}

/*
 * A CPU that wakes from idle waits for the hypervisor too, and that steal delays a thread without
 * inflating its samples. So after idle time, steal counts only where it held up this very tick. The
 * periods that ended meanwhile are then a fair sample of the steal that struck running threads.
 */
static inline __attribute__((always_inline)) __u64 tick_busy_steal_ns(const struct tick *tick,
                                                                      __u64 gap_ns)
{
    if (tick->is_idle || tick->was_stopped)
        return 0;
    if (!tick->has_idled)
        return tick->steal_ns;
    if (tick->late_ns < TICK_JITTER_NS || tick->steal_ns < tick->late_ns / 2)
        return 0;
    return tick_min((tick->late_ns / tick->period_ns + 1) * tick->period_ns, gap_ns);
}

static inline __attribute__((always_inline)) struct tick_weight
tick_weigh(struct tick_history *history, const struct tick *tick)
{
    __u64 period_ns = tick->period_ns;
    __u64 most_ns = 2 * period_ns + TICK_LATE_MAX_NS;
    __u64 step_ns = tick_min(period_ns / STEAL_STEPS_IN_PERIOD + 1, STEAL_STEP_MAX_NS);
    __u64 gap_ns = tick->time_ns - history->last_ns;
    __u64 steal_ns = tick_busy_steal_ns(tick, gap_ns);

    /* A gap that steal does not explain means that the CPU slept, or that the clock stood still. */
    int was_resting = history->was_idle || tick->was_stopped;
    if (gap_ns > steal_ns + (was_resting ? 2 * period_ns : most_ns)) {
        gap_ns = was_resting ? period_ns : most_ns;
        steal_ns = 0;
    }

    /* Work that begins after idle time owes nothing for the steal before it. */
    __u64 unpaid_ns = history->unpaid_steal_ns;
    unpaid_ns = (tick->is_idle || tick->was_stopped ? unpaid_ns % step_ns : unpaid_ns) + steal_ns;
    __u64 stolen_ns =
        tick_min(unpaid_ns - unpaid_ns % step_ns, gap_ns - tick_min(gap_ns, TICK_WEIGHT_MIN_NS));
    /* Steal that is reported late has inflated an earlier weight, but by no more than this. */
    history->unpaid_steal_ns = tick_min(unpaid_ns - stolen_ns, most_ns);

    /* The next tick is due on time however late this one woke, and stands for a whole period. */
    history->last_ns = tick->time_ns - (tick->is_idle ? tick->late_ns % period_ns : 0);
    history->was_idle = tick->is_idle;
    return (struct tick_weight){gap_ns - stolen_ns, stolen_ns};
}
