/* Works out a tick's weight, which is the CPU time that the tick stands for: the time since the
 * CPU's previous tick, less the time that the hypervisor stole. The code is pure, and both the BPF
 * program and the daemon use it. */
#pragma once

#include <linux/types.h>

/* A tick's weight is limited to about two periods plus this. Two periods are allowed because
 * restarting the clock can delay a tick by one period. */
#define TICK_LATE_MAX_NS 10000000
/* A timer can be this late with no steal at all. */
#define TICK_JITTER_NS 250000
/* The minimum weight, so that there is always a sample to report the stolen time in. */
#define TICK_WEIGHT_MIN_NS 1000
/* Steal time is subtracted in multiples of a step, so that history compresses well. The remainder
 * is carried to later ticks. */
#define STEAL_STEP_MAX_NS 250000
#define STEAL_STEPS_IN_PERIOD 8

struct tick {
    __u64 time_ns;
    __u64 period_ns; /* not 0 */
    __u64 late_ns;   /* the time since the timer was due; 0 if unknown */
    __u64 steal_ns;  /* reported since the previous tick; some of it may have happened earlier */
    __u8 is_idle;
    __u8 has_idled;   /* the CPU was idle at some time since the previous tick */
    __u8 was_stopped; /* sampling was stopped at some time since the previous tick */
};

/* What one CPU remembers between ticks. It starts as zeros. */
struct tick_history {
    __u64 last_ns;
    __u64 pending_steal_ns; /* not yet subtracted from any weight */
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
 * Returns the part of the steal time that was taken from running threads.
 *
 * Steal time also includes an idle CPU's wait for the hypervisor to wake it, which is part of no
 * sample's weight. So if the CPU has been idle, steal time counts only if it made this tick late.
 * The result is then one period for each tick that was due during the delay, which is right on
 * average.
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
    __u64 gap_max_ns = 2 * period_ns + TICK_LATE_MAX_NS;
    __u64 step_ns = tick_min(period_ns / STEAL_STEPS_IN_PERIOD + 1, STEAL_STEP_MAX_NS);
    __u64 gap_ns = tick->time_ns - history->last_ns;
    __u64 steal_ns = tick_busy_steal_ns(tick, gap_ns);

    /* A long gap that steal does not explain means that the CPU slept, or that the clock was
     * stopped. */
    int was_paused = history->was_idle || tick->was_stopped;
    if (gap_ns > steal_ns + (was_paused ? 2 * period_ns : gap_max_ns)) {
        gap_ns = was_paused ? period_ns : gap_max_ns;
        steal_ns = 0;
    }

    /* Steal from before an idle period is not subtracted from the work that follows the period. */
    __u64 pending_ns = history->pending_steal_ns;
    pending_ns =
        (tick->is_idle || tick->was_stopped ? pending_ns % step_ns : pending_ns) + steal_ns;
    __u64 stolen_ns =
        tick_min(pending_ns - pending_ns % step_ns, gap_ns - tick_min(gap_ns, TICK_WEIGHT_MIN_NS));
    /* The rest is subtracted from later ticks. It is limited to `gap_max_ns`, the most by which it
     * can have inflated an earlier weight. */
    history->pending_steal_ns = tick_min(pending_ns - stolen_ns, gap_max_ns);

    /* However late an idle CPU woke for this tick, the next tick is due on schedule and stands for
     * a whole period. */
    history->last_ns = tick->time_ns - (tick->is_idle ? tick->late_ns % period_ns : 0);
    history->was_idle = tick->is_idle;
    return (struct tick_weight){gap_ns - stolen_ns, stolen_ns};
}
