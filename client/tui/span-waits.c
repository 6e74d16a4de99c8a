#include "client/tui/span-waits.h"

#define STALLS_MAX 1000

struct span_waits *span_waits_new(const struct view *view, const struct timeline *bar,
                                  guint lanes_max)
{
    struct span_waits *waits = g_new(struct span_waits, 1);
    *waits = (struct span_waits){
        .view = view,
        .timeline = bar,
        .lanes = wait_lanes_new(bar, lanes_max),
        .stalls = stalls_find(view, STALLS_MAX),
    };
    return waits;
}

struct span_waits *span_waits_new_of_profile(const struct profile *profile,
                                             const struct filters *filters,
                                             const struct timeline *bar, guint lanes_max,
                                             GError **error)
{
    struct view *view = view_new(profile, filters, bar->range, error);
    if (!view)
        return NULL;
    struct timeline *timeline = timeline_new(view, TRACK_GROUP, bar->bucket_count);
    struct span_waits *waits = span_waits_new(view, timeline, lanes_max);
    waits->own_view = view;
    waits->own_timeline = timeline;
    return waits;
}

void span_waits_free(struct span_waits *waits)
{
    g_array_unref(waits->stalls);
    g_array_unref(waits->lanes);
    timeline_free(waits->own_timeline);
    view_free(waits->own_view);
    g_free(waits);
}

static bool overlaps(const struct stall *stall, struct range range)
{
    return stall->start_ns < range.until_ns && stall_range(stall).until_ns > range.since_ns;
}

const struct stall *span_waits_longest(const struct span_waits *waits, struct range range,
                                       unsigned reasons)
{
    for (guint i = 0; i < waits->stalls->len; i++) {
        const struct stall *stall = &g_array_index(waits->stalls, struct stall, i);
        if (reasons & 1U << stall->reason && overlaps(stall, range))
            return stall;
    }
    return NULL;
}

int span_waits_find(const struct span_waits *waits, uint32_t tid, struct range range)
{
    int64_t middle_ns = range.since_ns + (range.until_ns - range.since_ns) / 2;
    for (guint i = 0; i < waits->stalls->len; i++) {
        const struct stall *stall = &g_array_index(waits->stalls, struct stall, i);
        if (dictionary_thread(waits->view->profile->dictionary, stall->thread)->tid == tid &&
            overlaps(stall, (struct range){middle_ns, middle_ns + 1}))
            return (int)i;
    }
    return -1;
}
