#include "client/analysis/stalls.h"

#include "client/model/view-samples.h"

#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

static uint32_t tid_of(const struct view *view, const struct stall *stall)
{
    return dictionary_thread(view->profile->dictionary, stall->thread)->tid;
}

static int compare_parts(const void *left_part, const void *right_part, void *view)
{
    const struct stall *left = left_part, *right = right_part;
    return COMPARE(tid_of(view, left), tid_of(view, right))
               ?: COMPARE(left->start_ns, right->start_ns);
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
    for (guint i = 0; i < stalls->len; i++) {
        struct stall *stall = &g_array_index(stalls, struct stall, i);
        stall->began_earlier = stall->start_ns == view->range.since_ns;
        stall->is_ongoing = wait_reaches(stall_range(stall).until_ns, view->range.until_ns);
    }
    return stalls;
}

static int compare_lengths(const void *left_stall, const void *right_stall)
{
    const struct stall *left = left_stall, *right = right_stall;
    return COMPARE(right->length_ns, left->length_ns) ?: COMPARE(left->start_ns, right->start_ns);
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
