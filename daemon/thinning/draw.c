#include "daemon/thinning/draw.h"

/* Returns the part of `amount` for one of `parts` equal parts. All but the last are multiples of
 * `unit`, which compress well. */
static uint64_t share_of(uint64_t amount, size_t part, size_t parts, uint64_t unit)
{
    uint64_t each = amount / parts / unit * unit;
    if (unit == 1)
        return each + (part < amount % parts);
    return part + 1 < parts ? each : amount - each * (parts - 1);
}

static void add_saturating(uint32_t *sum, uint64_t amount)
{
    *sum = MIN(*sum + amount, UINT32_MAX);
}

void draw_samples(const struct sample *samples, size_t count, size_t wanted, double offset,
                  GArray *out)
{
    if (count <= wanted) {
        g_array_append_vals(out, samples, count);
        return;
    }
    uint64_t weight_ns = 0;
    uint64_t represented = 0;
    uint64_t stolen_us = 0;
    for (size_t i = 0; i < count; i++) {
        weight_ns += samples[i].weight_ns;
        represented +=
            samples[i].flags & SAMPLE_OFF_CPU ? samples[i].count : sample_represents(&samples[i]);
        stolen_us += samples[i].stolen_us;
    }

    size_t at = 0;
    double passed_ns = (double)samples[0].weight_ns;
    for (size_t step = 0, previous = SIZE_MAX; step < wanted; step++, previous = at) {
        double target_ns = ((double)step + offset) * (double)weight_ns / (double)wanted;
        while (passed_ns <= target_ns && at + 1 < count)
            passed_ns += (double)samples[++at].weight_ns;
        if (at != previous) {
            struct sample drawn = samples[at];
            drawn.weight_ns = drawn.count = drawn.stolen_us = 0;
            g_array_append_val(out, drawn);
        }
        struct sample *drawn = &g_array_index(out, struct sample, out->len - 1);
        drawn->weight_ns += (int64_t)share_of(weight_ns, step, wanted, NS_PER_US);
        add_saturating(&drawn->count, share_of(represented, step, wanted, 1));
        add_saturating(&drawn->stolen_us, share_of(stolen_us, step, wanted, 1));
    }
}
