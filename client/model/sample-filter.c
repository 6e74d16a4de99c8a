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
        .thinning = thinning_find(profile, filters, range),
        .is_selected = g_new0(bool, (size_t)thread_count + 1),
        .group_of_thread = thread_groups_new(profile, filters->by),
        .regions = region_filter_new(profile, filters),
        .include_suspended = filters->include_suspended,
        .no_idle = filters->no_idle,
        .reasons = filters->reasons,
        .idle = idle_waits_new(profile),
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
    idle_waits_free(filter->idle);
    g_free(filter->is_selected);
    g_free(filter->group_of_thread);
    runtime_folding_free(filter->folding);
    g_free(filter);
}

/* A thread cannot leave a region while it waits, so one instant of a wait decides its region. The
 * ends of a wait in history are estimates, so its middle is used. A sum has the stack of its last
 * wait, and so may a wait without a reason, which older files do not flag as a sum. */
static int64_t telling_instant_ns(const struct sample *sample)
{
    int64_t extent_ns = sample_extent_ns(sample);
    bool is_single =
        !(sample->flags & SAMPLE_SUMMED) && wait_reason_of(sample->flags) != WAIT_OTHER;
    return sample->time_ns + (is_single ? extent_ns / 2 : MAX(extent_ns - NS_PER_US, 0));
}

enum verdict sample_filter_apply(const struct sample_filter *filter, struct sample *sample)
{
    bool is_wait = sample->flags & SAMPLE_OFF_CPU;
    if (is_wait)
        sample->flags = idle_waits_classify(filter->idle, sample);
    if (filter->folding)
        sample->stack = filter->folding->stacks[sample->stack];
    int64_t instant_ns = telling_instant_ns(sample);
    if (!sample_clip(sample, filter->range.since_ns, filter->range.until_ns))
        return VERDICT_OUT_OF_RANGE;
    if (!filter->is_selected[sample->thread])
        return VERDICT_UNSELECTED;
    if (filter->regions && !region_filter_covers(filter->regions, sample->thread, instant_ns, 0))
        return VERDICT_UNSELECTED;
    if (filter->reasons && !(is_wait && filter->reasons >> wait_reason_of(sample->flags) & 1))
        return VERDICT_UNSELECTED;
    bool is_left_idle = sample->flags & SAMPLE_IDLE && filter->no_idle;
    if (sample->flags & SAMPLE_SUSPENDED && !filter->include_suspended)
        return is_left_idle ? VERDICT_UNSELECTED : VERDICT_SUSPENDED;
    if (is_left_idle)
        return VERDICT_IDLE;
    return VERDICT_SHOWN;
}
