#include "client/analysis/stalls.h"

#include "client/model/process-lives.h"
#include "client/model/view-samples.h"
#include "common/compare.h"

/* This bounds the work for a file with very many gaps. */
#define GAPS_MAX 256

static uint64_t tid_of(const struct view *view, const struct stall *stall)
{
    return thread_key(view->profile->dictionary, stall->thread);
}

static int compare_parts(const void *left_part, const void *right_part, void *view)
{
    const struct stall *left = left_part, *right = right_part;
    return ORDER(tid_of(view, left), tid_of(view, right)) ?: ORDER(left->start_ns, right->start_ns);
}

static bool continues(const struct view *view, const struct stall *stall, const struct stall *part)
{
    return part->start_ns == stall->start_ns + stall->length_ns &&
           part->function == stall->function && part->reason == stall->reason &&
           tid_of(view, part) == tid_of(view, stall);
}

static void join_parts(const struct view *view, GArray *parts)
{
    g_array_sort_with_data(parts, compare_parts, (void *)view);
    struct stall *stalls = (struct stall *)parts->data;
    guint count = 0;
    for (guint i = 0; i < parts->len; i++) {
        if (count && continues(view, &stalls[count - 1], &stalls[i]))
            stalls[count - 1].length_ns += stalls[i].length_ns;
        else
            stalls[count++] = stalls[i];
    }
    g_array_set_size(parts, count);
}

/* A wait may go on wherever the data stops: at the ends of the range, and in gaps. */
static void mark_cuts(GArray *stalls, struct range unknown)
{
    for (guint i = 0; i < stalls->len; i++) {
        struct stall *stall = &g_array_index(stalls, struct stall, i);
        int64_t end_ns = stall_range(stall).until_ns;
        stall->began_earlier |=
            stall->start_ns > unknown.since_ns && wait_reaches(unknown.until_ns, stall->start_ns);
        stall->is_ongoing |= end_ns < unknown.until_ns && wait_reaches(end_ns, unknown.since_ns);
    }
}

GArray *stalls_list(const struct view *view, struct wait_frames *frames)
{
    GArray *stalls = g_array_new(FALSE, FALSE, sizeof(struct stall));
    for (struct sample_cursor cursor = {0};
         view->summary.off_cpu_ns && view_next_sample(view, &cursor);) {
        const struct sample *wait = &cursor.sample;
        if ((wait->flags & (SAMPLE_OFF_CPU | SAMPLE_SUMMED)) != SAMPLE_OFF_CPU)
            continue;
        struct stall part = {
            .start_ns = wait->time_ns,
            .length_ns = wait->weight_ns,
            .thread = wait->thread,
            .stack = cursor.stack,
            .function = wait_frames_find(frames, cursor.stack).function,
            .reason = wait_reason_of(wait->flags),
            .is_idle = view_stack(view, cursor.stack)->flags & SAMPLE_IDLE,
        };
        g_array_append_val(stalls, part);
    }
    join_parts(view, stalls);
    mark_cuts(stalls, (struct range){-1, view->range.since_ns});
    mark_cuts(stalls, (struct range){view->range.until_ns, INT64_MAX});
    const GArray *events = view->profile->batch->events;
    for (guint i = 0, gaps = 0; i < events->len && gaps < GAPS_MAX; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        if (event->kind == EVENT_GAP && event_touches(event, view->range)) {
            mark_cuts(stalls, (struct range){event->time_ns, event->time_ns + event->duration_ns});
            gaps++;
        }
    }
    return stalls;
}

static int compare_lengths(const void *left_stall, const void *right_stall)
{
    const struct stall *left = left_stall, *right = right_stall;
    return ORDER(right->length_ns, left->length_ns) ?: ORDER(left->start_ns, right->start_ns);
}

GArray *stalls_find(const struct view *view, guint max)
{
    scoped(wait_frames) frames = wait_frames_new(view);
    GArray *all = stalls_list(view, frames);
    struct stall *stalls = (struct stall *)all->data;
    guint count = 0;
    for (guint i = 0; i < all->len; i++)
        if (!stalls[i].is_idle)
            stalls[count++] = stalls[i];
    g_array_sort(g_array_set_size(all, count), compare_lengths);
    return g_array_set_size(all, MIN(count, max));
}
