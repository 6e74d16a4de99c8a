#include "client/model/stack-totals.h"

#include "common/stream/intern-table.h"

#define KEY_BYTES (offsetof(struct stack_total, verdict) + sizeof(uint16_t))
/* Samples are filtered and hashed in blocks, so that the cache misses of a block overlap. */
#define BLOCK_SAMPLES 64

/* A sample that has passed the filter and is about to be added to its total. */
struct pending_sample {
    struct stack_total total; /* of this sample alone */
    uint32_t hash;
    guint index;
};

struct summation {
    const struct profile *profile;
    const struct sample_filter *filter;
    struct totals_options options;
    const uint32_t *group_of_thread;
    struct stack_totals *totals;
    struct intern_table *table; /* struct stack_total */
};

/* Returns, for each thread, the thread id that its totals are stored under: its own id, or with
 * TOTALS_BY_GROUP that of the first thread in its group. */
static uint32_t *group_threads(const struct dictionary *dictionary,
                               const struct sample_filter *filter, enum totals_grouping grouping)
{
    uint32_t count = dictionary_count(dictionary, ENTRY_THREAD);
    uint32_t *groups = g_new0(uint32_t, (size_t)count + 1);
    g_autofree uint32_t *first_with_name =
        g_new0(uint32_t, (size_t)dictionary_count(dictionary, ENTRY_STRING) + 1);
    for (uint32_t id = 1; id <= count; id++) {
        uint32_t *first = &first_with_name[filter->group_of_thread[id]];
        *first = *first ?: id;
        groups[id] = grouping == TOTALS_BY_THREAD ? id : *first;
    }
    return groups;
}

/* Updates the counts that do not depend on the stack. `original` is the sample before clipping. */
static void count_sample(const struct summation *summation, const struct sample *original,
                         const struct sample *clipped, const struct sample_figures *figures,
                         enum verdict verdict)
{
    struct stack_totals *totals = summation->totals;
    totals->unselected_samples += verdict == VERDICT_UNSELECTED ? figures->samples : 0;
    if (!summation->filter->is_selected[original->thread])
        return;
    if (verdict == VERDICT_OUT_OF_RANGE) {
        struct sample copy = *original;
        struct range whole = {summation->profile->since_ns, summation->profile->until_ns};
        totals->selected_in_profile +=
            sample_clip(&copy, whole.since_ns, whole.until_ns) ? figures->samples : 0;
        return;
    }
    totals->selected_in_profile += figures->samples;
    totals->selected_in_range += figures->samples;
    int64_t *latest_ns = &totals->latest_sample_ns[original->thread];
    if (original->time_ns >= summation->filter->range.since_ns)
        *latest_ns = MAX(*latest_ns, original->time_ns);
    if (verdict != VERDICT_SHOWN)
        return;
    thread_total_add(&totals->threads[clipped->thread], clipped->flags, figures->samples,
                     clipped->weight_ns);
    if (figures->dropped && !thinning_is_exact_at(&summation->filter->thinning, clipped->time_ns))
        totals->total_variance += figures->thinning_variance;
}

/* Returns false, and leaves `pending` unset, if the sample belongs in no total. */
static bool filter_sample(const struct summation *summation, guint index,
                          struct pending_sample *pending)
{
    const struct sample *original =
        &g_array_index(summation->profile->batch->samples, struct sample, index);
    struct sample sample = *original;
    enum verdict verdict = sample_filter_apply(summation->filter, &sample);
    struct sample_figures figures = profile_sample_figures(summation->profile, index, &sample);
    count_sample(summation, original, &sample, &figures, verdict);
    if (verdict <= VERDICT_UNSELECTED && !summation->options.keep_rejected)
        return false;

    pending->index = index;
    pending->total = (struct stack_total){
        .thread = summation->group_of_thread[sample.thread],
        .stack = sample.stack,
        .flags = sample.flags & ~SAMPLE_SUSPENDED,
        .verdict = verdict,
        .samples = figures.samples,
        .dropped = figures.dropped,
        .squared_weights = figures.squared_weights,
        .thinning_variance = figures.thinning_variance,
        .weight_ns = sample.weight_ns,
        .stolen_us = sample.stolen_us,
    };
    return true;
}

/* Returns the id of the total. */
static uint32_t add_to_total(struct intern_table *table, const struct pending_sample *pending)
{
    const struct stack_total *part = &pending->total;
    uint32_t id =
        intern_table_find(table, part, KEY_BYTES, pending->hash, intern_table_starts_with);
    if (!id)
        return intern_table_insert(table, part, pending->hash);
    struct stack_total *total = intern_table_entry(table, id);
    total->samples += part->samples;
    total->weight_ns += part->weight_ns;
    total->squared_weights += part->squared_weights;
    total->dropped += part->dropped;
    total->thinning_variance += part->thinning_variance;
    total->stolen_us += part->stolen_us;
    return id;
}

static void add_block(const struct summation *summation, guint first, guint end)
{
    struct intern_table *table = summation->table;
    struct pending_sample block[BLOCK_SAMPLES];
    size_t count = 0;
    for (guint index = first; index < end; index++)
        count += filter_sample(summation, index, &block[count]);
    for (size_t i = 0; i < count; i++) {
        block[i].hash = intern_table_hash(table, &block[i].total, KEY_BYTES);
        intern_table_prefetch_slot(table, block[i].hash);
    }
    for (size_t i = 0; i < count; i++)
        intern_table_prefetch_entry(table, block[i].hash);
    for (size_t i = 0; i < count; i++) {
        uint32_t id = add_to_total(table, &block[i]);
        if (summation->options.total_of_sample)
            summation->options.total_of_sample[block[i].index] = id;
    }
}

struct stack_totals *stack_totals_new(const struct profile *profile,
                                      const struct sample_filter *filter,
                                      struct totals_options options)
{
    size_t thread_slots = (size_t)dictionary_count(profile->dictionary, ENTRY_THREAD) + 1;
    struct stack_totals *totals = g_new0(struct stack_totals, 1);
    totals->threads = g_new0(struct thread_total, thread_slots);
    totals->latest_sample_ns = g_new(int64_t, thread_slots);
    for (size_t i = 0; i < thread_slots; i++)
        totals->latest_sample_ns[i] = -1;

    g_autofree uint32_t *groups = group_threads(profile->dictionary, filter, options.grouping);
    struct intern_table table;
    intern_table_init(&table, sizeof(struct stack_total));
    struct summation summation = {profile, filter, options, groups, totals, &table};
    guint count = profile->batch->samples->len;
    for (guint first = 0; first < count; first += BLOCK_SAMPLES)
        add_block(&summation, first, MIN(first + BLOCK_SAMPLES, count));
    totals->stacks = (struct stack_total *)g_steal_pointer(&table.entries);
    totals->count = table.count;
    intern_table_clear(&table);
    return totals;
}

void stack_totals_free(struct stack_totals *totals)
{
    if (!totals)
        return;
    g_free(totals->stacks);
    g_free(totals->threads);
    g_free(totals->latest_sample_ns);
    g_free(totals);
}
