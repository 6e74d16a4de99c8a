/*
 * Sums a profile's samples into one total for each distinct stack, after the filters of
 * sample-filter.h. Every analysis that has no time axis is built from these totals, so its cost
 * depends on the number of stacks and not on the number of samples.
 */
#pragma once

#include "client/model/sample-filter.h"

/* Which threads share a total. */
enum totals_grouping {
    TOTALS_BY_GROUP, /* the groups of --by: see thread-groups.h */
    TOTALS_BY_THREAD,
};

struct totals_options {
    enum totals_grouping grouping;
    /* Also sums the samples that are out of range or unselected, to explain an empty answer. */
    bool keep_rejected;
    /* NULL, or a zeroed array with one element for each sample, which receives the id of the total
     * that holds the sample. */
    uint32_t *total_of_sample;
};

/* The sum of the samples that agree in the first four fields. */
struct stack_total {
    /* Dictionary id of the thread. With TOTALS_BY_GROUP, of the first thread in the group. */
    uint32_t thread;
    uint32_t stack;   /* dictionary id */
    uint16_t flags;   /* the samples', without SAMPLE_SUSPENDED */
    uint16_t verdict; /* from sample_filter_apply() */
    uint64_t samples; /* these four are as in struct sample_figures */
    uint64_t dropped;
    double squared_weights;
    double thinning_variance;
    int64_t weight_ns;
    uint64_t stolen_us;
};

/* The sums of one thread's samples, over all stacks. */
struct thread_total {
    uint64_t samples;
    int64_t cpu_ns;
    int64_t off_cpu_ns;
};

struct stack_totals {
    struct stack_total *stacks; /* indexed by id, from 1, in the order of their first samples */
    uint32_t count;

    /* These arrays are indexed by dictionary thread id. */
    struct thread_total *threads; /* sums the samples with VERDICT_SHOWN */
    /* The time of the thread's latest sample that starts in the range, even if the sample is
     * suspended or outside the chosen regions. -1 if there is none, or if the thread is not
     * selected. */
    int64_t *latest_sample_ns;

    /* The thinning variance of the shown samples that do not count exactly towards a total. */
    double total_variance;

    uint64_t unselected_samples; /* with VERDICT_UNSELECTED */
    /* These count the samples of the selected threads, including those that are suspended or
     * outside the chosen regions. */
    uint64_t selected_in_range;
    uint64_t selected_in_profile;
};

struct stack_totals *stack_totals_new(const struct profile *profile,
                                      const struct sample_filter *filter,
                                      struct totals_options options);
void stack_totals_free(struct stack_totals *totals);
DEFINE_SCOPED(stack_totals, stack_totals_free)

static inline void thread_total_add(struct thread_total *total, uint32_t flags, uint64_t samples,
                                    int64_t weight_ns)
{
    total->samples += samples;
    *(flags & SAMPLE_OFF_CPU ? &total->off_cpu_ns : &total->cpu_ns) += weight_ns;
}
