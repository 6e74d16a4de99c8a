#include "client/analysis/timeline.h"

#include "client/analysis/timeline-thinning.h"
#include "client/analysis/track.h"
#include "common/clock.h"

/* Processes or threads of one name share a track if they last less than the timeline's length
 * divided by this number. */
#define BRIEF_PER_RANGE 5

static struct range recorded_range(const struct view *view)
{
    struct range range = view->range;
    const GArray *events = view->profile->batch->events;
    for (guint i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        int64_t end_ns = event->time_ns + event->duration_ns;
        if (event->kind == EVENT_GAP && event->cause == GAP_BEFORE_HISTORY &&
            event->time_ns <= range.since_ns && end_ns < range.until_ns)
            range.since_ns = MAX(range.since_ns, end_ns);
    }
    return range;
}

static int compare_marks(const void *left, const void *right)
{
    int64_t first = ((const struct timeline_mark *)left)->time_ns;
    int64_t second = ((const struct timeline_mark *)right)->time_ns;
    return (first > second) - (first < second);
}

/* Merges adjacent gaps with the same cause, because a suspension is stored as one gap for each
 * second. */
static void add_gap(GArray *gaps, const struct event *gap)
{
    struct event *last = gaps->len ? &g_array_index(gaps, struct event, gaps->len - 1) : NULL;
    if (last && last->cause == gap->cause && gap->time_ns >= last->time_ns &&
        ABS(gap->time_ns - last->time_ns - last->duration_ns) < NS_PER_MS)
        last->duration_ns = gap->time_ns - last->time_ns + gap->duration_ns;
    else
        g_array_append_vals(gaps, gap, 1);
}

static void add_events(struct timeline *timeline, const struct profile *profile)
{
    const struct dictionary *dictionary = profile->dictionary;
    for (guint i = 0; i < profile->batch->events->len; i++) {
        const struct event *event = &g_array_index(profile->batch->events, struct event, i);
        /* With `--until mark:NAME`, the mark lies exactly at the end of the range, and is still
         * shown. */
        bool closes = event->kind == EVENT_MARK && event->time_ns == timeline->range.until_ns;
        if (!closes && !event_touches(event, timeline->range))
            continue;
        if (event->kind == EVENT_GAP) {
            add_gap(timeline->gaps, event);
        } else if (event->kind == EVENT_LOSS) {
            g_array_append_vals(timeline->losses, event, 1);
        } else if (event->kind == EVENT_MARK) {
            struct timeline_mark mark = {
                .name = dictionary_string(dictionary, event->name),
                .time_ns = event->time_ns,
                .pid = dictionary_process(dictionary, event->process)->pid,
                .tid = dictionary_thread(dictionary, event->thread)->tid,
                .process = dictionary_string(dictionary, process_entry_label(dictionary_process(
                                                             dictionary, event->process))),
                .uid = event->process ? dictionary_process(dictionary, event->process)->uid
                                      : (uint32_t)event->value,
                .process_entry = event->process,
                .thread_entry = event->thread,
            };
            g_array_append_val(timeline->marks, mark);
        }
    }
    g_array_sort(timeline->marks, compare_marks);
}

static void sum_track(void *pointer, void *)
{
    struct track *track = pointer;
    for (guint i = 0; i < track->buckets->len; i++) {
        const struct bucket *bucket = &g_array_index(track->buckets, struct bucket, i);
        track->cpu_ns += bucket->cpu_ns;
        track->off_cpu_ns += bucket->off_cpu_ns;
        track->highlighted_ns += bucket->highlighted_ns;
        track->peak_load = MAX(track->peak_load, bucket->load);
    }
}

static int64_t busy_ns(const struct track *track)
{
    return track->cpu_ns + track->stalled_ns;
}

static int compare_tracks(const void *left, const void *right)
{
    const struct track *first = *(struct track *const *)left;
    const struct track *second = *(struct track *const *)right;
    if (!first->count && first->peak_load != second->peak_load)
        return first->peak_load > second->peak_load ? -1 : 1;
    if (busy_ns(first) != busy_ns(second))
        return busy_ns(first) > busy_ns(second) ? -1 : 1;
    if (first->off_cpu_ns != second->off_cpu_ns)
        return first->off_cpu_ns > second->off_cpu_ns ? -1 : 1;
    return strcmp(first->name, second->name);
}

static void measure_data(struct timeline *timeline, const struct profile *profile)
{
    scoped(coverage) coverage = coverage_new(timeline->gaps, timeline->range, 0);
    timeline->data_ns = g_new(int64_t, timeline->bucket_count);
    for (uint32_t i = 0; i < timeline->bucket_count; i++)
        timeline->data_ns[i] = coverage_data_ns(coverage, timeline_bucket_range(timeline, i));
    timeline->thinned = thinned_periods_new(profile, coverage);
    for (guint i = 0; i < timeline->thinned->len; i++)
        timeline->period_ns =
            MAX(timeline->period_ns,
                g_array_index(timeline->thinned, struct thinned_period, i).cell_ns);
}

static struct timeline *make(const struct view *view, const struct profile *totals,
                             enum track_kind kind, uint32_t bucket_count, bool adds_up_brief)
{
    struct range range = recorded_range(view);
    int64_t length_ns = MAX(range.until_ns - range.since_ns, 1);
    int64_t bucket_ns = (length_ns - 1) / CLAMP(bucket_count, 1, TIMELINE_MAX_BUCKETS) + 1;
    struct timeline *timeline = g_new(struct timeline, 1);
    *timeline = (struct timeline){
        .kind = kind,
        .range = range,
        .bucket_ns = bucket_ns,
        .bucket_count = (uint32_t)((length_ns - 1) / bucket_ns + 1),
        .brief_ns = adds_up_brief ? length_ns / BRIEF_PER_RANGE : 0,
        .total = track_new("total"),
        .tracks = g_ptr_array_new_with_free_func(track_free),
        .has_exact_waits = !view->profile->stalls,
        .track_of_thread = g_new0(
            struct track *, (size_t)dictionary_count(view->profile->dictionary, ENTRY_THREAD) + 1),
        .marks = g_array_new(FALSE, FALSE, sizeof(struct timeline_mark)),
        .gaps = g_array_new(FALSE, FALSE, sizeof(struct event)),
        .stalls = g_array_new(FALSE, FALSE, sizeof(struct timeline_stall)),
        .losses = g_array_new(FALSE, FALSE, sizeof(struct event)),
    };
    add_events(timeline, view->profile);
    measure_data(timeline, totals ?: view->profile);
    if (kind == TRACK_NAME)
        timeline_fill_from_totals(timeline, view, totals);
    else
        timeline_fill_from_samples(timeline, view);
    timeline->peak.since_ns = CLAMP(timeline->peak.since_ns, range.since_ns, range.until_ns);
    timeline->peak.until_ns = CLAMP(timeline->peak.until_ns, range.since_ns, range.until_ns);
    sum_track(timeline->total, NULL);
    g_ptr_array_foreach(timeline->tracks, sum_track, NULL);
    g_ptr_array_sort(timeline->tracks, compare_tracks);
    return timeline;
}

struct timeline *timeline_new(const struct view *view, enum track_kind kind, uint32_t bucket_count)
{
    return make(view, view->profile, kind, bucket_count, true);
}

struct timeline *timeline_new_of_totals(const struct view *view, const struct profile *totals,
                                        uint32_t bucket_count)
{
    return make(view, totals, TRACK_NAME, bucket_count, true);
}

struct timeline *timeline_new_of_every_thread(const struct view *view)
{
    return make(view, NULL, TRACK_THREAD, 1, false);
}

void timeline_free(struct timeline *timeline)
{
    if (!timeline)
        return;
    g_free(timeline->data_ns);
    g_array_unref(timeline->thinned);
    g_free(timeline->track_of_thread);
    track_free(timeline->total);
    g_ptr_array_unref(timeline->tracks);
    g_array_unref(timeline->marks);
    g_array_unref(timeline->gaps);
    g_array_unref(timeline->losses);
    g_array_unref(timeline->stalls);
    process_tree_free(timeline->process_tree);
    g_free(timeline);
}

uint32_t timeline_bucket_at(const struct timeline *timeline, int64_t time_ns)
{
    struct grid grid = {timeline->range.since_ns, timeline->bucket_ns, timeline->bucket_count};
    return grid_cell_at(grid, time_ns);
}

int64_t timeline_bucket_start_ns(const struct timeline *timeline, uint32_t index)
{
    if (index >= timeline->bucket_count)
        return timeline->range.until_ns;
    return timeline->range.since_ns + index * timeline->bucket_ns;
}

struct range timeline_bucket_range(const struct timeline *timeline, uint32_t index)
{
    return (struct range){timeline_bucket_start_ns(timeline, index),
                          timeline_bucket_start_ns(timeline, index + 1)};
}

struct track *timeline_track_of(const struct timeline *timeline, uint32_t thread)
{
    return timeline->track_of_thread[thread];
}

static bool reaches(const struct timeline *timeline, const struct track *track, double min_percent)
{
    const struct track *total = timeline->total;
    return (double)busy_ns(track) >= (double)busy_ns(total) * min_percent / 100 ||
           (timeline->has_exact_waits &&
            (double)(track->cpu_ns + track->off_cpu_ns) >=
                (double)(total->cpu_ns + total->off_cpu_ns) * min_percent / 100);
}

guint timeline_count_above(const struct timeline *timeline, double min_percent)
{
    guint count = timeline->tracks->len;
    while (count && !reaches(timeline, timeline->tracks->pdata[count - 1], min_percent))
        count--;
    return count;
}
