/* Chooses the stalls that a timeline lists. Each place gets one before any gets a second, so that a
 * wait that recurs cannot fill the list. */
#include "client/analysis/timeline.h"
#include "common/compare.h"

static struct timeline_stall describe(const struct view *view, const struct stall *stall)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    const struct thread_entry *thread = dictionary_thread(dictionary, stall->thread);
    const struct process_entry *process = dictionary_process(dictionary, thread->process);
    return (struct timeline_stall){
        .stall = *stall,
        .pid = process->pid,
        .tid = thread->tid,
        .process = dictionary_string(dictionary, process_entry_label(process)),
        .thread = dictionary_string(dictionary, thread->name),
    };
}

/* Returns a kept stall at the same place as `wanted` that overlaps `range`, or NULL. */
static struct timeline_stall *find_alike(GArray *stalls, const struct timeline_stall *wanted,
                                         struct range range)
{
    for (guint i = 0; i < stalls->len; i++) {
        struct timeline_stall *kept = &g_array_index(stalls, struct timeline_stall, i);
        if (kept->pid == wanted->pid && (kept->pid || kept->process == wanted->process) &&
            kept->stall.function == wanted->stall.function &&
            kept->stall.reason == wanted->stall.reason && kept->stall.start_ns < range.until_ns &&
            range.since_ns < stall_range(&kept->stall).until_ns)
            return kept;
    }
    return NULL;
}

static int compare_lengths(const void *left, const void *right)
{
    return ORDER(((const struct timeline_stall *)right)->stall.length_ns,
                 ((const struct timeline_stall *)left)->stall.length_ns);
}

void timeline_find_stalls(struct timeline *timeline, const struct view *view, guint max,
                          int64_t min_ns)
{
    GArray *kept = timeline->stalls;
    g_autoptr(GArray) all = stalls_find(view, G_MAXUINT);
    g_autoptr(GArray) rest = g_array_new(FALSE, FALSE, sizeof(struct timeline_stall));
    for (guint i = 0; i < all->len && g_array_index(all, struct stall, i).length_ns >= min_ns;
         i++) {
        struct timeline_stall stall = describe(view, &g_array_index(all, struct stall, i));
        bool is_new = kept->len < max && !find_alike(kept, &stall, view->range);
        g_array_append_val(is_new ? kept : rest, stall);
    }
    for (guint i = 0; i < rest->len; i++) {
        const struct timeline_stall *stall = &g_array_index(rest, struct timeline_stall, i);
        struct timeline_stall *alike = find_alike(kept, stall, stall_range(&stall->stall));
        if (alike)
            alike->alike++;
        else if (kept->len < max)
            g_array_append_vals(kept, stall, 1);
    }
    g_array_sort(kept, compare_lengths);
}
