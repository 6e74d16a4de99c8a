#include "client/analysis/regions.h"

#include <string.h>

#include "client/model/region-filter.h"
#include "common/compare.h"

/* A file may claim any number. This keeps the sums from overflowing. */
#define MERGED_MAX (UINT64_C(1) << 36)

struct length {
    uint32_t name;
    bool is_slow;
    int64_t duration_ns;
    uint64_t merged; /* 0 for an actual region */
};

static int compare_lengths(const void *left, const void *right)
{
    const struct length *first = left;
    const struct length *second = right;
    return ORDER(first->name, second->name) ?: ORDER(first->duration_ns, second->duration_ns);
}

static int compare_groups(const void *left, const void *right)
{
    const struct region_group *first = left;
    const struct region_group *second = right;
    return ORDER(second->total_ns, first->total_ns) ?: strcmp(first->name, second->name);
}

/* Orders by start time. A region comes before the regions nested in it. */
static int compare_slow(const void *left, const void *right)
{
    struct range first = ((const struct slow_region *)left)->range;
    struct range second = ((const struct slow_region *)right)->range;
    return ORDER(first.since_ns, second.since_ns) ?: ORDER(second.until_ns, first.until_ns);
}

static uint64_t count_of(const struct length *length)
{
    return MAX(length->merged, 1);
}

/* Uses the nearest-rank method. `count` is the number of regions that the lengths stand for. */
static int64_t quantile_ns(const struct length *sorted, uint64_t count, unsigned percent)
{
    for (uint64_t rank = ((unsigned __int128)count * percent + 99) / 100; rank > count_of(sorted);)
        rank -= count_of(sorted++);
    return sorted->duration_ns;
}

static struct region_group group_of(const char *name, const struct length *sorted, size_t count)
{
    struct region_group group = {
        .name = name,
        .min_ns = sorted[0].duration_ns,
        .max_ns = sorted[count - 1].duration_ns,
    };
    int64_t step_ns = group.max_ns / REGION_SPREAD_CELLS + 1;
    for (const struct length *length = sorted; length < sorted + count; length++) {
        __int128 total_ns = (__int128)length->duration_ns * count_of(length);
        group.count += count_of(length);
        group.merged += length->merged;
        group.slow_count += length->is_slow ? count_of(length) : 0;
        group.total_ns += (int64_t)MIN(total_ns, INT64_MAX - group.total_ns);
        group.spread[length->duration_ns / step_ns] += count_of(length);
    }
    group.median_ns = quantile_ns(sorted, group.count, 50);
    group.p99_ns = quantile_ns(sorted, group.count, 99);
    return group;
}

static void add_groups(struct regions *regions, const struct dictionary *dictionary, GArray *array)
{
    g_array_sort(array, compare_lengths);
    const struct length *lengths = (const struct length *)array->data;
    for (guint first = 0, end = 0; first < array->len; first = end) {
        while (end < array->len && lengths[end].name == lengths[first].name)
            end++;
        struct region_group group = group_of(dictionary_string(dictionary, lengths[first].name),
                                             &lengths[first], end - first);
        g_array_append_val(regions->groups, group);
    }
    g_array_sort(regions->groups, compare_groups);
}

static void add_slow(struct regions *regions, const struct dictionary *dictionary,
                     const struct event *event)
{
    const struct thread_entry *thread = dictionary_thread(dictionary, event->thread);
    struct slow_region slow = {
        .name = dictionary_string(dictionary, event->name),
        .pid = dictionary_process(dictionary, thread->process)->pid,
        .tid = thread->tid,
        .range = {event->time_ns, event->time_ns + event->duration_ns},
    };
    g_array_append_val(regions->slow, slow);
}

struct regions *regions_new(const struct view *view)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    const struct filters *filters = view->filters;
    struct regions *regions = g_new0(struct regions, 1);
    regions->groups = g_array_new(FALSE, FALSE, sizeof(struct region_group));
    regions->slow = g_array_new(FALSE, FALSE, sizeof(struct slow_region));

    g_autoptr(GArray) lengths = g_array_new(FALSE, FALSE, sizeof(struct length));
    for (guint i = 0; i < view->profile->batch->events->len; i++) {
        const struct event *event = &g_array_index(view->profile->batch->events, struct event, i);
        if (!event_touches(event, view->range) || !region_is_named(filters, dictionary, event) ||
            !selection_has_thread(filters->selection, dictionary, event->thread))
            continue;
        bool is_slow = filters->slower_than && region_is_slow(filters, event);
        struct length length = {event->name, is_slow, event->duration_ns,
                                MIN(event->value, MERGED_MAX)};
        g_array_append_val(lengths, length);
        regions->merged += length.merged;
        regions->merged_slow += is_slow ? length.merged : 0;
        if (length.merged)
            continue;
        if (is_slow)
            add_slow(regions, dictionary, event);
        regions->straddling += event->time_ns < view->range.since_ns ||
                               event->time_ns + event->duration_ns > view->range.until_ns;
    }
    add_groups(regions, dictionary, lengths);
    g_array_sort(regions->slow, compare_slow);
    return regions;
}

void regions_free(struct regions *regions)
{
    if (!regions)
        return;
    g_array_unref(regions->groups);
    g_array_unref(regions->slow);
    g_free(regions);
}
