#include "client/model/sample-filter.h"

#include "client/model/thread-groups.h"
#include "common/clock.h"

static void keep_group(bool *is_selected, const struct profile *profile, enum grouping by,
                       const char *name)
{
    g_autofree uint32_t *groups = thread_groups_new(profile, by);
    for (uint32_t id = dictionary_count(profile->dictionary, ENTRY_THREAD); id > 0; id--)
        is_selected[id] &= strcmp(dictionary_string(profile->dictionary, groups[id]), name) == 0;
}

struct sample_filter *sample_filter_new(const struct profile *profile,
                                        const struct filters *filters, struct range range)
{
    uint32_t thread_count = dictionary_count(profile->dictionary, ENTRY_THREAD);
    struct sample_filter *filter = g_new(struct sample_filter, 1);
    *filter = (struct sample_filter){
        .range = range,
        .is_selected = g_new0(bool, (size_t)thread_count + 1),
        .group_of_thread = thread_groups_new(profile, filters->by),
        .regions = region_filter_new(profile, filters),
        .include_suspended = filters->include_suspended,
        .folding = filters->show_runtime ? NULL : runtime_folding_new(profile->dictionary),
    };
    for (uint32_t id = thread_count; id > 0; id--)
        filter->is_selected[id] = selection_has_thread(filters->selection, profile->dictionary, id);
    for (enum grouping by = 0; by < GROUPING_COUNT; by++)
        if (filters->only_groups[by])
            keep_group(filter->is_selected, profile, by, filters->only_groups[by]);
    return filter;
}

void sample_filter_free(struct sample_filter *filter)
{
    if (!filter)
        return;
    region_filter_free(filter->regions);
    g_free(filter->is_selected);
    g_free(filter->group_of_thread);
    runtime_folding_free(filter->folding);
    g_free(filter);
}

enum verdict sample_filter_apply(const struct sample_filter *filter, struct sample *sample)
{
    if (filter->folding)
        sample->stack = filter->folding->stacks[sample->stack];
    /* A thread cannot leave a region while it waits, so one instant of a wait decides its region.
     * The end of the wait is used, because the start may be too early: the daemon moves it back
     * when it adds the time of other, unsampled waits to this one. */
    int64_t instant_ns = sample->time_ns;
    if (sample->flags & SAMPLE_OFF_CPU)
        instant_ns += MAX(sample->weight_ns - NS_PER_US, 0);
    if (!sample_clip(sample, filter->range.since_ns, filter->range.until_ns))
        return VERDICT_OUT_OF_RANGE;
    if (!filter->is_selected[sample->thread])
        return VERDICT_UNSELECTED;
    if (filter->regions && !region_filter_covers(filter->regions, sample->thread, instant_ns, 0))
        return VERDICT_UNSELECTED;
    if ((sample->flags & SAMPLE_SUSPENDED) && !filter->include_suspended)
        return VERDICT_SUSPENDED;
    return VERDICT_SHOWN;
}
