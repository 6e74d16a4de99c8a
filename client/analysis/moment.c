#include "client/analysis/moment.h"

#include "client/analysis/tree.h"
#include "client/model/process-lives.h"
#include "client/model/view-threads.h"
#include "client/model/wait-frame.h"
#include "common/compare.h"

/* An activity is listed if it took this share of the stall's length, summed over its threads. */
#define LISTED_MIN_PERCENT 2

static uint64_t tid_of(const struct view *view, uint32_t thread)
{
    return thread_key(view->profile->dictionary, thread);
}

static uint64_t pid_of(const struct view *view, uint32_t thread)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    return process_key(dictionary, dictionary_thread(dictionary, thread)->process);
}

static guint depth_of(const struct view *view, uint32_t path)
{
    guint depth = 0;
    while ((path = view_path(view, path)->parent))
        depth++;
    return depth;
}

static struct activity describe_wait(const struct view *view, struct wait_frames *frames,
                                     const struct thread_stack *part)
{
    const struct view_stack *stack = view_stack(view, part->stack);
    uint32_t function = wait_frames_find(frames, part->stack).function;
    return (struct activity){
        .is_wait = true,
        .reason = wait_reason_of(stack->flags),
        .is_idle = stack->flags & SAMPLE_IDLE,
        .summed_ns = stack->flags & SAMPLE_SUMMED ? part->weight_ns : 0,
        .function = function,
        .stack = part->stack,
        .depth = depth_of(view, tree_path_to_function(view, stack->path, function)),
        .thread = part->thread,
        .thread_count = 1,
        .time_ns = part->weight_ns,
        .stack_ns = part->weight_ns,
    };
}

static bool is_wait(const struct view *view, const struct thread_stack *part)
{
    return view_stack(view, part->stack)->flags & SAMPLE_OFF_CPU;
}

/* `parts` are one thread's stacks of CPU time. `times` has an element for each path, and is all
 * zeros before and after. */
static struct activity describe_work(const struct view *view, const struct thread_stack *parts,
                                     guint count, int64_t *times)
{
    struct activity work = {.thread = parts->thread, .thread_count = 1};
    for (guint i = 0; i < count; i++) {
        work.time_ns += parts[i].weight_ns;
        for (uint32_t id = view_stack(view, parts[i].stack)->path; id;
             id = view_path(view, id)->parent)
            times[id] += parts[i].weight_ns;
    }
    /* The paths with over half of the time form one chain, along which ids grow. */
    uint32_t innermost = 0;
    for (guint i = 0; i < count; i++) {
        uint32_t id = view_stack(view, parts[i].stack)->path;
        while (view_path(view, id)->parent &&
               (times[id] <= work.time_ns / 2 ||
                view_function(view, view_path(view, id)->function)->kind != FUNCTION_USER))
            id = view_path(view, id)->parent;
        if (id > innermost || (id == innermost && parts[i].weight_ns > work.stack_ns)) {
            innermost = id;
            work.stack = parts[i].stack;
            work.stack_ns = parts[i].weight_ns;
        }
    }
    for (guint i = 0; i < count; i++)
        for (uint32_t id = view_stack(view, parts[i].stack)->path; id;
             id = view_path(view, id)->parent)
            times[id] = 0;
    work.function = view_path(view, innermost)->function;
    work.depth = depth_of(view, innermost);
    return work;
}

static int compare_parts(const void *left_part, const void *right_part, void *view)
{
    const struct thread_stack *left = left_part;
    const struct thread_stack *right = right_part;
    return ORDER(is_wait(view, left), is_wait(view, right)) ?: ORDER(left->thread, right->thread);
}

/* Returns a struct activity for each thread's CPU time, and for each of its stacks that wait. */
static GArray *describe_threads(const struct view *view)
{
    g_autoptr(GArray) stacks = view_thread_stacks(view);
    g_array_sort_with_data(stacks, compare_parts, (void *)view);
    const struct thread_stack *parts = (const struct thread_stack *)stacks->data;
    g_autofree int64_t *times = g_new0(int64_t, (size_t)view_path_count(view) + 1);
    scoped(wait_frames) frames = wait_frames_new(view);
    GArray *activities = g_array_new(FALSE, FALSE, sizeof(struct activity));
    for (guint first = 0, end; first < stacks->len; first = end) {
        bool waits = is_wait(view, &parts[first]);
        for (end = first + 1; !waits && end < stacks->len; end++)
            if (compare_parts(&parts[first], &parts[end], (void *)view) != 0)
                break;
        struct activity activity = waits ? describe_wait(view, frames, &parts[first])
                                         : describe_work(view, &parts[first], end - first, times);
        g_array_append_val(activities, activity);
    }
    return activities;
}

static int compare_kinds(const struct view *view, const struct activity *left,
                         const struct activity *right)
{
    return ORDER(pid_of(view, left->thread), pid_of(view, right->thread))
               ?: ORDER(left->is_wait, right->is_wait)
                      ?: ORDER(left->reason, right->reason)
                             ?: ORDER(left->function, right->function);
}

static int compare_for_merging(const void *left_activity, const void *right_activity, void *view)
{
    const struct activity *left = left_activity;
    const struct activity *right = right_activity;
    return compare_kinds(view, left, right)
               ?: ORDER(tid_of(view, left->thread), tid_of(view, right->thread));
}

static void merge(struct activity *sum, const struct activity *part, bool is_new_thread)
{
    sum->is_idle &= part->is_idle;
    sum->summed_ns += part->summed_ns;
    sum->thread_count += is_new_thread;
    sum->time_ns += part->time_ns;
    if (part->stack_ns <= sum->stack_ns)
        return;
    sum->stack = part->stack;
    sum->depth = part->depth;
    sum->thread = part->thread;
    sum->stack_ns = part->stack_ns;
}

static int compare_for_listing(const void *left_activity, const void *right_activity)
{
    const struct activity *left = left_activity;
    const struct activity *right = right_activity;
    return ORDER(left->is_idle, right->is_idle) ?: ORDER(right->is_neighbour, left->is_neighbour) ?: ORDER(right->time_ns, left->time_ns);
}

static GArray *list_others(const struct view *view, GArray *activities, uint64_t pid, uint64_t tid)
{
    g_array_sort_with_data(activities, compare_for_merging, (void *)view);
    const struct activity *all = (const struct activity *)activities->data;
    int64_t min_ns = (view->range.until_ns - view->range.since_ns) / 100 * LISTED_MIN_PERCENT;
    GArray *others = g_array_new(FALSE, FALSE, sizeof(struct activity));
    for (guint next = 0; next < activities->len;) {
        struct activity sum = all[next++];
        if (tid_of(view, sum.thread) == tid)
            continue;
        for (; next < activities->len && compare_kinds(view, &sum, &all[next]) == 0; next++) {
            uint64_t other = tid_of(view, all[next].thread);
            if (other != tid)
                merge(&sum, &all[next], other != tid_of(view, all[next - 1].thread));
        }
        sum.is_neighbour = pid_of(view, sum.thread) == pid;
        if (sum.time_ns >= min_ns && (sum.is_neighbour || !sum.is_idle))
            g_array_append_val(others, sum);
    }
    g_array_sort(others, compare_for_listing);
    return others;
}

/* Takes the thread's longest timed wait, or with a `stack` the one there. */
static struct moment *describe_moment(const struct view *view, uint64_t tid, uint32_t stack)
{
    struct moment *moment = g_new0(struct moment, 1);
    g_autoptr(GArray) activities = describe_threads(view);
    struct activity *stall = &moment->stall;
    guint found = 0;
    for (guint i = 0; i < activities->len; i++) {
        const struct activity *each = &g_array_index(activities, struct activity, i);
        if (each->is_wait && !each->summed_ns && tid_of(view, each->thread) == tid &&
            (!stack || each->stack == stack) && each->time_ns > stall->time_ns) {
            *stall = *each;
            found = i;
        }
    }
    /* A pool's thread stands for many, so the rest of what it did counts among the others. */
    if (thread_is_pooled(view->profile->dictionary, stall->thread)) {
        g_array_remove_index(activities, found);
        tid = UINT64_MAX;
    }
    moment->others = list_others(view, activities, pid_of(view, stall->thread), tid);
    return moment;
}

struct moment *moment_new(const struct view *view, uint32_t tid)
{
    return describe_moment(view, tid, 0);
}

struct moment *moment_new_of_stall(const struct view *view, const struct stall *stall)
{
    return describe_moment(view, tid_of(view, stall->thread), stall->stack);
}

void moment_free(struct moment *moment)
{
    if (!moment)
        return;
    g_array_unref(moment->others);
    g_free(moment);
}
