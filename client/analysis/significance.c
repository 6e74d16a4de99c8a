#include "client/analysis/significance.h"

#include <math.h>

#define ROW_DEVIATIONS 3
#define WHOLE_DEVIATIONS 2

double significance_weight_ns(const struct sampling *sampling, enum side side)
{
    const struct estimate *cpu = &sampling->cpu.sides[side];
    if (sampling->full_weights_ns[side] > 0)
        return sampling->full_weights_ns[side];
    return cpu->time_ns ? cpu->variance / (double)cpu->time_ns : sampling->periods_ns[side];
}

/* Each program is thinned at a rate of its own, which only the row's own samples can show. */
static double row_weight_ns(const struct sampling *sampling, const struct change *change,
                            enum side side)
{
    const struct estimate *own = &change->sides[side];
    double full_ns = significance_weight_ns(sampling, side);
    if (sampling->thinned_weights_ns[side] <= 0)
        return full_ns;
    if (own->time_ns)
        return fmax(own->variance / (double)own->time_ns, full_ns);
    return change->is_total ? full_ns : sampling->thinned_weights_ns[side];
}

/*
 * Returns the variance that the change would have if the true time were the same in both profiles.
 * That time is estimated from the samples of both, allowing for their rates. This is needed because
 * a short range or a low rate may have no samples of a function, and so no variance of its own.
 */
static double variance_if_unchanged(const struct sampling *sampling, const struct change *change)
{
    double samples = 0;
    double samples_per_ns = 0;
    double weights_ns = 0;
    for (int side = 0; side < SIDE_COUNT; side++) {
        double weight_ns = row_weight_ns(sampling, change, side);
        if (weight_ns <= 0)
            return 0;
        samples += change->sides[side].variance / (weight_ns * weight_ns);
        samples_per_ns += 1 / weight_ns;
        weights_ns += weight_ns;
    }
    return samples / samples_per_ns * weights_ns;
}

static int64_t deviations_ns(double count, const struct sampling *sampling,
                             const struct change *change)
{
    double seen = change->sides[SIDE_OLD].variance + change->sides[SIDE_NEW].variance;
    return llround(fmin(count * sqrt(fmax(seen, variance_if_unchanged(sampling, change))), 0x1p62));
}

int64_t significance_row_noise_ns(const struct sampling *sampling, const struct change *change)
{
    return deviations_ns(ROW_DEVIATIONS, sampling, change);
}

bool significance_row_is_noise(const struct sampling *sampling, const struct change *change)
{
    return ABS(change_ns(change)) <= significance_row_noise_ns(sampling, change);
}

int64_t significance_total_noise_ns(const struct sampling *sampling)
{
    return deviations_ns(WHOLE_DEVIATIONS, sampling, &sampling->cpu);
}

bool significance_total_is_noise(const struct sampling *sampling)
{
    return ABS(change_ns(&sampling->cpu)) <= significance_total_noise_ns(sampling);
}

enum gate significance_gate(const struct sampling *sampling, double limit_percent)
{
    const struct estimate *old = &sampling->cpu.sides[SIDE_OLD];
    const struct estimate *new = &sampling->cpu.sides[SIDE_NEW];
    if (sampling->cut_short)
        return GATE_CUT_SHORT;
    /* An empty side usually means a wrong filter or a failed run, and not a real result. */
    if (!old->time_ns || !new->time_ns ||
        MAX(sampling->samples[SIDE_OLD], sampling->samples[SIDE_NEW]) < GATE_MIN_SAMPLES)
        return GATE_TOO_FEW_SAMPLES;

    double factor = 1 + limit_percent / 100;
    double excess_ns = (double)new->time_ns - factor *(double)old->time_ns;
    if (excess_ns <= 0)
        return GATE_PASSED;
    double noise_ns = WHOLE_DEVIATIONS * sqrt(new->variance + factor *factor * old->variance);
    return excess_ns > noise_ns ? GATE_FAILED : GATE_PASSED_WITHIN_NOISE;
}
