/*
 * How far chance alone moves a sampled time. Each sample is taken as an independent draw, so a sum
 * of weights has the sum of their squares as its variance. That holds at any mix of rates, and errs
 * on the wide side for code that runs for longer than a tick. A wait is measured, and adds nothing.
 *
 * It does not cover a program that really takes another time on each run (clock speed, caches,
 * other load, input), lost samples, or work that runs in step with the sampling timer.
 */
#pragma once

#include "client/analysis/module-matching.h"

/* One side has to hold this many samples of CPU time before a gate decides anything. */
#define GATE_MIN_SAMPLES 100

struct estimate {
    int64_t time_ns;
    double variance; /* in ns² */
};

/* One thing's time on both sides. */
struct change {
    struct estimate sides[SIDE_COUNT];
};

static inline int64_t change_ns(const struct change *change)
{
    return change->sides[SIDE_NEW].time_ns - change->sides[SIDE_OLD].time_ns;
}

/* The CPU time of both views. */
struct sampling {
    struct change cpu;
    uint64_t samples[SIDE_COUNT];
    bool cut_short; /* either of them */
};

/* The largest change of one function or path that counts as noise: three standard deviations, as a
 * report has many rows and chance gets a try at each. */
int64_t significance_row_noise_ns(const struct sampling *sampling, const struct change *change);
bool significance_row_is_noise(const struct sampling *sampling, const struct change *change);

/* The same for the whole CPU time, which is one question: two standard deviations. */
int64_t significance_total_noise_ns(const struct sampling *sampling);
bool significance_total_is_noise(const struct sampling *sampling);

enum gate {
    GATE_PASSED,
    GATE_PASSED_WITHIN_NOISE, /* it grew by more than the limit, but chance could have done that */
    GATE_FAILED,
    GATE_TOO_FEW_SAMPLES,
    GATE_CUT_SHORT, /* the missing part would read as a change */
};

/* Whether CPU time grew by more than `limit_percent`, beyond noise. */
enum gate significance_gate(const struct sampling *sampling, double limit_percent);
