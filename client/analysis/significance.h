/*
 * Estimates sampling noise, to tell real changes from chance. Each sample is treated as an
 * independent draw, so the variance of a sum of weights is the sum of their squares. That holds for
 * any mix of rates, and overestimates the noise for code that runs longer than one sampling period.
 * A sum of short waits is such a draw too, because one stack stands for all of it. A wait that was
 * timed by itself adds only the error of its timing.
 *
 * A thinned sample is one heavy draw, which widens the noise of functions and paths. It does not
 * widen that of a total which thinning keeps exact.
 *
 * The estimate does not cover real variation between runs (clock speed, caches, other load, input),
 * lost samples, or work that runs in step with the sampling timer.
 */
#pragma once

#include "client/analysis/module-matching.h"

/* The gate is the check behind --fail-above. It decides nothing unless one side has this many CPU
 * samples. */
#define GATE_MIN_SAMPLES 100

struct estimate {
    int64_t time_ns;
    double variance; /* in ns² */
};

/* The time of one function, one path or the whole profile, on both sides. */
struct change {
    struct estimate sides[SIDE_COUNT];
    bool is_total; /* of whole processes, which thinning keeps exact */
};

static inline int64_t change_ns(const struct change *change)
{
    return change->sides[SIDE_NEW].time_ns - change->sides[SIDE_OLD].time_ns;
}

static inline int64_t change_longer_ns(const struct change *change)
{
    return MAX(change->sides[SIDE_OLD].time_ns, change->sides[SIDE_NEW].time_ns);
}

static inline void estimate_add(struct estimate *sum, struct estimate part)
{
    sum->time_ns += part.time_ns;
    sum->variance += part.variance;
}

static inline void change_add(struct change *sum, const struct change *part)
{
    for (int side = 0; side < SIDE_COUNT; side++)
        estimate_add(&sum->sides[side], part->sides[side]);
}

/* The CPU time of both views. */
struct sampling {
    struct change cpu;
    uint64_t samples[SIDE_COUNT]; /* those of full detail, if thinning kept the total exact */
    /* For a thinned side, the time that a typical sample stands for now, and stood for in full
     * detail. Both are scaled like `cpu`, and 0 for a side in full detail. */
    double thinned_weights_ns[SIDE_COUNT];
    double full_weights_ns[SIDE_COUNT];
    double
        periods_ns[SIDE_COUNT]; /* from the profile's rate, and scaled like `cpu`; 0 if unknown */
    bool cut_short;             /* one of the profiles is truncated */
};

/* Returns the time that a typical sample of that side stands for in full detail. */
double significance_weight_ns(const struct sampling *sampling, enum side side);

/* Returns the largest change in one function or path that counts as noise. This is three standard
 * deviations, because a diff has many rows and each row can deviate by chance. */
int64_t significance_row_noise_ns(const struct sampling *sampling, const struct change *change);
bool significance_row_is_noise(const struct sampling *sampling, const struct change *change);

/* Returns the largest change in total CPU time that counts as noise. This is two standard
 * deviations, because there is only one total. */
int64_t significance_total_noise_ns(const struct sampling *sampling);
bool significance_total_is_noise(const struct sampling *sampling);

enum gate {
    GATE_PASSED,
    GATE_PASSED_WITHIN_NOISE, /* grew beyond the limit, but chance could explain that */
    GATE_FAILED,
    GATE_TOO_FEW_SAMPLES,
    GATE_CUT_SHORT, /* a profile is truncated, which would look like a change */
};

/* Decides whether CPU time grew by more than `limit_percent`, allowing for noise. */
enum gate significance_gate(const struct sampling *sampling, double limit_percent);
