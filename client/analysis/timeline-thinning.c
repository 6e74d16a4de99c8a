#include "client/analysis/timeline-thinning.h"

#include <math.h>

#include "common/compare.h"
#include "common/search.h"

/* A step has this many samples on average, so that chance moves a steady load by about 10%. */
#define STEP_SAMPLES 100
/* The track was idle at an end of a cell if that end lacks this many samples, and the rest of the
 * cell has as many. */
#define IDLE_SAMPLES 8

struct cell_count {
    int64_t since_ns; /* the key */
    int64_t first_ns; /* the times of the first and the last sample */
    int64_t last_ns;
    double weight_ns;
    double squared_weights;
};

static int compare_periods(const void *left_period, const void *right_period)
{
    const struct thinned_period *left = left_period;
    const struct thinned_period *right = right_period;
    return ORDER(left->range.since_ns, right->range.since_ns)
               ?: ORDER(right->cell_ns, left->cell_ns);
}

static GArray *read_periods(const struct profile *profile)
{
    GArray *periods = g_array_new(FALSE, FALSE, sizeof(struct thinned_period));
    for (guint i = 0; i < profile->batch->events->len; i++) {
        const struct event *event = &g_array_index(profile->batch->events, struct event, i);
        if (event->kind != EVENT_THINNED || event->cause != THINNED_LEVEL)
            continue;
        struct thinned_period period = {{event->time_ns, event->time_ns + event->duration_ns},
                                        (int64_t)CLAMP(event->value, 1, INT64_MAX)};
        g_array_append_val(periods, period);
    }
    g_array_sort(periods, compare_periods);
    return periods;
}

static void append_period(GArray *periods, struct thinned_period period)
{
    struct thinned_period *last =
        periods->len ? &g_array_index(periods, struct thinned_period, periods->len - 1) : NULL;
    if (last && last->cell_ns == period.cell_ns && last->range.until_ns == period.range.since_ns)
        last->range.until_ns = period.range.until_ns;
    else
        g_array_append_val(periods, period);
}

/* Where periods overlap, the time goes to the one that began first. */
GArray *thinned_periods_new(const struct profile *profile, const struct coverage *coverage)
{
    g_autoptr(GArray) all = read_periods(profile);
    GArray *periods = g_array_new(FALSE, FALSE, sizeof(struct thinned_period));
    int64_t taken_ns = 0;
    for (guint i = 0; i < all->len; i++) {
        struct thinned_period period = g_array_index(all, struct thinned_period, i);
        struct range rest = {MAX(period.range.since_ns, taken_ns), period.range.until_ns};
        taken_ns = MAX(taken_ns, rest.until_ns);
        while (coverage_take_run(coverage, &rest, &period.range))
            append_period(periods, period);
    }
    return periods;
}

const struct thinned_period *thinned_period_at(const GArray *periods, int64_t time_ns)
{
    const struct thinned_period *all = (const struct thinned_period *)periods->data;
    size_t index = LOWER_BOUND(i, periods->len, all[i].range.until_ns <= time_ns);
    return index < periods->len && all[index].range.since_ns <= time_ns ? &all[index] : NULL;
}

/* Returns the part of `range` that lies in the same step as `time_ns`. Steps start at `zero_ns`. */
static struct range step_at(struct range range, int64_t zero_ns, int64_t step_ns, int64_t time_ns)
{
    int64_t start_ns = time_ns - (time_ns - zero_ns) % step_ns;
    return (struct range){MAX(start_ns, range.since_ns),
                          start_ns + MIN(step_ns, range.until_ns - start_ns)};
}

struct range thinned_period_cell(const struct thinned_period *period, int64_t time_ns)
{
    return step_at(period->range, 0, period->cell_ns, time_ns);
}

void spreader_init(struct spreader *spreader, const GArray *periods)
{
    spreader->periods = periods;
    intern_table_init(&spreader->counts, sizeof(struct cell_count));
}

void spreader_clear(struct spreader *spreader)
{
    intern_table_clear(&spreader->counts);
}

static bool find_cell(const struct spreader *spreader, const struct sample *sample,
                      struct range *cell)
{
    const struct thinned_period *period =
        sample_represents(sample) > 1 ? thinned_period_at(spreader->periods, sample->time_ns)
                                      : NULL;
    if (period)
        *cell = thinned_period_cell(period, sample->time_ns);
    return period != NULL;
}

static uint32_t find_count(const struct intern_table *counts, int64_t since_ns, uint32_t *hash)
{
    *hash = intern_table_hash(counts, &since_ns, sizeof since_ns);
    return intern_table_find(counts, &since_ns, sizeof since_ns, *hash, intern_table_starts_with);
}

void spreader_count(struct spreader *spreader, const struct sample *sample)
{
    struct range cell;
    if (!find_cell(spreader, sample, &cell))
        return;
    struct intern_table *counts = &spreader->counts;
    uint32_t hash;
    uint32_t id =
        find_count(counts, cell.since_ns, &hash)
            ?: intern_table_insert(
                   counts, &(struct cell_count){.since_ns = cell.since_ns, .first_ns = INT64_MAX},
                   hash);
    struct cell_count *count = intern_table_entry(counts, id);
    count->first_ns = MIN(count->first_ns, sample->time_ns);
    count->last_ns = MAX(count->last_ns, sample->time_ns);
    count->weight_ns += (double)sample->weight_ns;
    count->squared_weights += (double)sample->weight_ns * (double)sample->weight_ns;
}

static struct range without_idle_ends(struct range cell, const struct cell_count *count,
                                      int64_t samples)
{
    int64_t spacing_ns = MAX((count->last_ns - count->first_ns) / (samples - 1),
                             llround(count->weight_ns / (double)samples / 2) + 1);
    if ((count->first_ns - cell.since_ns) / IDLE_SAMPLES > spacing_ns)
        cell.since_ns = count->first_ns - spacing_ns;
    if ((cell.until_ns - count->last_ns) / IDLE_SAMPLES > spacing_ns)
        cell.until_ns = count->last_ns + spacing_ns;
    return cell;
}

bool spreader_find_step(const struct spreader *spreader, const struct sample *sample,
                        const struct process *process, struct range *step)
{
    struct range cell;
    if (!find_cell(spreader, sample, &cell))
        return false;
    uint32_t hash;
    const struct cell_count *count =
        intern_table_entry(&spreader->counts, find_count(&spreader->counts, cell.since_ns, &hash));
    /* Samples of unequal weight are worth this many equal ones. */
    int64_t samples = llround(count->weight_ns * count->weight_ns / (count->squared_weights + 1));
    if (samples >= IDLE_SAMPLES)
        cell = without_idle_ends(cell, count, samples);
    int64_t steps = MAX(samples / STEP_SAMPLES, 1);
    *step = step_at(cell, cell.since_ns, (cell.until_ns - cell.since_ns - 1) / steps + 1,
                    sample->time_ns);
    if (process->start_ns <= sample->time_ns)
        step->since_ns = MAX(step->since_ns, process->start_ns);
    if (process->end_ns > sample->time_ns)
        step->until_ns = MIN(step->until_ns, process->end_ns);
    return true;
}
