#include "client/tui/span-waits.h"

#define STALLS_MAX 1000

struct span_waits *span_waits_new(const struct view *view, const struct timeline *bar,
                                  guint lanes_max)
{
    struct timeline *own =
        bar->kind == TRACK_NAME ? timeline_new(view, TRACK_GROUP, bar->bucket_count) : NULL;
    struct span_waits *waits = g_new(struct span_waits, 1);
    *waits = (struct span_waits){
        .view = view,
        .timeline = own ?: bar,
        .lanes = wait_lanes_new(own ?: bar, lanes_max),
        .stalls = stalls_find(view, STALLS_MAX),
        .own_timeline = own,
    };
    return waits;
}

void span_waits_free(struct span_waits *waits)
{
    g_array_unref(waits->stalls);
    g_array_unref(waits->lanes);
    timeline_free(waits->own_timeline);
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
        uint32_t own = dictionary_thread(waits->view->profile->dictionary, stall->thread)->tid;
        if (own && tid ? own == tid && overlaps(stall, (struct range){middle_ns, middle_ns + 1})
                       : stall->start_ns == range.since_ns &&
                             stall->length_ns == range.until_ns - range.since_ns)
            return (int)i;
    }
    return -1;
}
