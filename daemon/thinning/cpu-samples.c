/*
 * A stratum's cell is cut into blocks of time, and a few samples are drawn from each block in the
 * order of the call tree. The blocks keep the load right at any moment. The order keeps each
 * subtree's share much closer than independent draws would.
 */
#include "daemon/thinning/cpu-samples.h"

#include <math.h>
#include <stdlib.h>

#include "common/compare.h"
#include "daemon/thinning/draw.h"
#include "daemon/thinning/level.h"

#define DRAWS_PER_BLOCK 4
/* Parts of the ordinary budget that are added to it: for strata that keep every sample, and to
 * raise the smallest of the others to a common floor. */
#define WHOLE_SHARE 0.5
#define FLOOR_SHARE 0.3
/* Every thinning adds noise, so a stratum is left alone unless it is this far over its budget. */
#define WORTH_THINNING 1.3
/* Adding this to an offset again and again spreads the offsets evenly over a step. */
#define GOLDEN_FRACTION 0.6180339887498949

struct stratum {
    struct sample *samples;
    size_t count;
    double represented;
    double budget; /* how many samples to keep */
};

struct run {
    struct cpu_thinning thinning;
    uint32_t *ranks; /* by stack id, or NULL */
    GRand *random;
    double offset;
    GArray *out;
};

/* Numbers the stacks so that each subtree's are consecutive. */
static uint32_t *rank_stacks(const struct dictionary *dictionary)
{
    uint32_t count = dictionary_count(dictionary, ENTRY_STACK);
    uint32_t *ranks = g_new0(uint32_t, (size_t)count + 1);
    /* At first the size of each subtree less its root, and then the rank of its next child. */
    g_autofree uint32_t *next = g_new0(uint32_t, (size_t)count + 1);
    for (uint32_t id = count; id > 0; id--)
        next[dictionary_stack(dictionary, id)->parent] += next[id] + 1;
    next[0] = 1;
    for (uint32_t id = 1; id <= count; id++) {
        uint32_t *sibling = &next[dictionary_stack(dictionary, id)->parent];
        ranks[id] = *sibling;
        *sibling += next[id] + 1;
        next[id] = ranks[id] + 1;
    }
    return ranks;
}

static uint32_t stratum_key(const struct dictionary *dictionary, const struct sample *sample)
{
    return dictionary_thread(dictionary, sample->thread)->process * 2 +
           !!(sample->flags & SAMPLE_SUSPENDED);
}

/* Copies the samples to `sorted`, stratum by stratum. Returns the strata, which point into it. */
static GArray *sort_into_strata(const GArray *samples, const struct dictionary *dictionary,
                                struct sample *sorted)
{
    const struct sample *all = (const struct sample *)samples->data;
    GArray *strata = g_array_new(FALSE, TRUE, sizeof(struct stratum));
    g_autofree uint32_t *numbers =
        g_new0(uint32_t, ((size_t)dictionary_count(dictionary, ENTRY_PROCESS) + 1) * 2);
    for (guint i = 0; i < samples->len; i++) {
        uint32_t *number = &numbers[stratum_key(dictionary, &all[i])];
        *number = *number ?: g_array_set_size(strata, strata->len + 1)->len;
        g_array_index(strata, struct stratum, *number - 1).count++;
    }
    for (guint i = 0; i < strata->len; i++) {
        struct stratum *stratum = &g_array_index(strata, struct stratum, i);
        sorted += stratum->count;
        *stratum = (struct stratum){.samples = sorted - stratum->count};
    }
    for (guint i = 0; i < samples->len; i++) {
        struct stratum *stratum =
            &g_array_index(strata, struct stratum, numbers[stratum_key(dictionary, &all[i])] - 1);
        stratum->samples[stratum->count++] = all[i];
        stratum->represented += sample_represents(&all[i]);
    }
    return strata;
}

static int compare_counts(const void *left, const void *right)
{
    return ORDER(((const struct stratum *)left)->count, ((const struct stratum *)right)->count);
}

static double raised_budget(const struct stratum *stratum, double floor)
{
    return MAX(stratum->budget, MIN(floor, (double)stratum->count));
}

/* Returns the highest floor under all budgets that costs at most `spare` samples. */
static double find_floor(const struct stratum *strata, size_t count, double spare)
{
    double low = 0;
    double high = (double)strata[count - 1].count;
    while (high - low > 1) {
        double floor = (low + high) / 2;
        double cost = 0;
        for (size_t i = 0; i < count; i++)
            cost += raised_budget(&strata[i], floor) - strata[i].budget;
        *(cost <= spare ? &low : &high) = floor;
    }
    return low;
}

/* The strata are sorted, smallest first. */
static void set_budgets(struct stratum *strata, size_t count, struct cpu_thinning thinning)
{
    double ordinary = 0;
    for (size_t i = 0; i < count; i++) {
        strata[i].budget = MIN(strata[i].represented / thinning.ratio, (double)strata[i].count);
        ordinary += strata[i].budget;
    }
    double spare = MAX(ordinary * WHOLE_SHARE, thinning.spare_samples);
    for (size_t i = 0; i < count; i++) {
        double cost = (double)strata[i].count - strata[i].budget;
        if (strata[i].represented == (double)strata[i].count && cost <= spare) {
            strata[i].budget = (double)strata[i].count;
            spare -= cost;
        }
    }
    double floor = find_floor(strata, count, MAX(ordinary * FLOOR_SHARE, thinning.spare_samples));
    for (size_t i = 0; i < count; i++)
        strata[i].budget = raised_budget(&strata[i], floor);
}

static int compare_times(const void *left, const void *right)
{
    return ORDER(((const struct sample *)left)->time_ns, ((const struct sample *)right)->time_ns);
}

static int compare_stacks(const void *left, const void *right, void *context)
{
    const uint32_t *ranks = context;
    return ORDER(ranks[((const struct sample *)left)->stack],
                 ranks[((const struct sample *)right)->stack]);
}

static void thin_block(struct run *run, struct sample *samples, size_t count, size_t wanted)
{
    guint first = run->out->len;
    if (run->ranks && count > wanted) {
        qsort_r(samples, count, sizeof *samples, compare_stacks, run->ranks);
        run->offset = fmod(run->offset + GOLDEN_FRACTION, 1);
    } else {
        run->offset = g_rand_double(run->random);
    }
    draw_samples(samples, count, wanted, run->offset, run->out);
    qsort(&g_array_index(run->out, struct sample, first), run->out->len - first, sizeof *samples,
          compare_times);
}

/* Keeps about `fraction` of the samples that these stand for, and at least one. */
static void thin_cell(struct run *run, struct sample *samples, size_t count, double fraction)
{
    double left = 0;
    for (size_t i = 0; i < count; i++)
        left += sample_represents(&samples[i]);
    size_t wanted = MAX(lround(left * fraction), 1);
    for (size_t first = 0, end = 0; first < count; first = end) {
        size_t draws = MIN(wanted, run->ranks ? DRAWS_PER_BLOCK : 1);
        double rest = left * (double)(wanted - draws) / (double)wanted;
        do
            left -= sample_represents(&samples[end++]);
        while (end < count && left > rest);
        thin_block(run, &samples[first], end - first, draws);
        wanted -= draws;
    }
}

/* Samples mostly come in order, and only the cells have to be kept apart. */
static void sort_into_cells(const struct stratum *stratum, int64_t cell_ns)
{
    int64_t cell_since_ns = INT64_MIN;
    for (size_t i = 0; i < stratum->count; i++) {
        int64_t time_ns = stratum->samples[i].time_ns;
        if (time_ns < cell_since_ns ||
            (i && stratum->samples[i - 1].time_ns - time_ns > NS_PER_S)) {
            qsort(stratum->samples, stratum->count, sizeof(struct sample), compare_times);
            return;
        }
        if (time_ns >= cell_since_ns + cell_ns)
            cell_since_ns = cell_start_ns(time_ns, cell_ns);
    }
}

static void thin_stratum(struct run *run, const struct stratum *stratum)
{
    int64_t cell_ns = run->thinning.cell_ns;
    struct sample *samples = stratum->samples;
    sort_into_cells(stratum, cell_ns);
    if ((double)stratum->count <= stratum->budget * WORTH_THINNING) {
        g_array_append_vals(run->out, samples, stratum->count);
        return;
    }
    run->offset = g_rand_double(run->random);
    for (size_t first = 0, end = 0; first < stratum->count; first = end) {
        int64_t until_ns = cell_start_ns(samples[first].time_ns, cell_ns) + cell_ns;
        while (end < stratum->count && samples[end].time_ns < until_ns)
            end++;
        thin_cell(run, &samples[first], end - first, stratum->budget / stratum->represented);
    }
}

GArray *samples_take_waits(GArray *samples)
{
    GArray *waits = g_array_new(FALSE, FALSE, sizeof(struct sample));
    guint kept = 0;
    for (guint i = 0; i < samples->len; i++) {
        struct sample sample = g_array_index(samples, struct sample, i);
        if (sample.flags & SAMPLE_OFF_CPU)
            g_array_append_val(waits, sample);
        else
            g_array_index(samples, struct sample, kept++) = sample;
    }
    g_array_set_size(samples, kept);
    return waits;
}

void cpu_samples_thin(GArray *samples, const struct dictionary *dictionary,
                      struct cpu_thinning thinning)
{
    if (!samples->len)
        return;
    g_autofree struct sample *sorted = g_new(struct sample, samples->len);
    g_autoptr(GArray) strata = sort_into_strata(samples, dictionary, sorted);
    g_array_sort(strata, compare_counts);
    set_budgets((struct stratum *)strata->data, strata->len, thinning);

    g_autofree uint32_t *ranks = thinning.sorts_stacks ? rank_stacks(dictionary) : NULL;
    g_autoptr(GRand) random = g_rand_new_with_seed(
        g_array_index(samples, struct sample, 0).time_ns / NS_PER_MS + samples->len);
    struct run run = {thinning, ranks, random, 0, g_array_set_size(samples, 0)};
    for (guint i = 0; i < strata->len; i++)
        thin_stratum(&run, &g_array_index(strata, struct stratum, i));
}
