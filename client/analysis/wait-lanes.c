#include "client/analysis/wait-lanes.h"

#include <math.h>

#include "common/clock.h"
#include "common/compare.h"

/* The lowest scale is one thread. In longer buckets it is this much waiting, so that a stall still
 * fills its lane when the timeline covers minutes. */
#define FULL_NS (2 * NS_PER_S)
/* Waiting below this share of the lowest scale is not drawn. */
#define VISIBLE_SHARE 0.05

static double threads_in(const struct timeline *timeline, unsigned reasons, uint32_t index)
{
    int64_t sum_ns = 0;
    for (enum wait_reason reason = 0; reason < WAIT_REASON_COUNT; reason++)
        if (reasons & 1U << reason)
            sum_ns += track_reason_ns(timeline->total, reason, index);
    return (double)sum_ns / (double)timeline->bucket_ns;
}

static double peak_threads(const struct timeline *timeline, unsigned reasons)
{
    double peak = 0;
    for (uint32_t i = 0; i < timeline->bucket_count; i++)
        peak = MAX(peak, threads_in(timeline, reasons, i));
    return peak;
}

static double lowest_scale(const struct timeline *timeline)
{
    return MIN((double)FULL_NS / (double)timeline->bucket_ns, 1);
}

/* Rounds to whole threads, so that the scale does not change at every refresh. */
static double find_scale(const struct timeline *timeline, unsigned reasons)
{
    double peak = peak_threads(timeline, reasons);
    return peak > 1 ? ceil(peak - VISIBLE_SHARE) : MAX(peak, lowest_scale(timeline));
}

static int compare_peaks(const void *left, const void *right)
{
    return ORDER(((const struct wait_lane *)right)->top_threads,
                 ((const struct wait_lane *)left)->top_threads);
}

static int compare_reasons(const void *left, const void *right)
{
    return ORDER(((const struct wait_lane *)left)->reason,
                 ((const struct wait_lane *)right)->reason);
}

GArray *wait_lanes_new(const struct timeline *timeline, guint max)
{
    GArray *lanes = g_array_new(FALSE, FALSE, sizeof(struct wait_lane));
    for (enum wait_reason reason = 0; reason < WAIT_REASON_COUNT; reason++) {
        struct wait_lane lane = {1U << reason, reason, peak_threads(timeline, 1U << reason)};
        if (lane.top_threads >= VISIBLE_SHARE * lowest_scale(timeline))
            g_array_append_val(lanes, lane);
    }
    g_array_sort(lanes, compare_peaks);
    struct wait_lane *all = (struct wait_lane *)lanes->data;
    for (guint i = max; max && i < lanes->len; i++) {
        all[max - 1].reasons |= all[i].reasons;
        all[max - 1].reason = WAIT_REASON_COUNT;
    }
    g_array_set_size(lanes, MIN(lanes->len, max));
    g_array_sort(lanes, compare_reasons);
    for (guint i = 0; i < lanes->len; i++)
        all[i].top_threads = find_scale(timeline, all[i].reasons);
    return lanes;
}

double wait_lane_share(const struct wait_lane *lane, const struct timeline *timeline,
                       uint32_t index)
{
    double threads = threads_in(timeline, lane->reasons, index);
    return threads < VISIBLE_SHARE * lowest_scale(timeline) ? 0
                                                            : MIN(threads / lane->top_threads, 1);
}

double wait_lane_peak_share(const struct wait_lane *lane, const struct timeline *timeline,
                            struct range range)
{
    double peak = 0;
    uint32_t last = timeline_bucket_at(timeline, range.until_ns - 1);
    for (uint32_t i = timeline_bucket_at(timeline, range.since_ns); i <= last; i++)
        peak = MAX(peak, wait_lane_share(lane, timeline, i));
    return peak;
}
