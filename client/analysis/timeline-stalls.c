/* Chooses the stalls that a timeline lists. */
#include "client/analysis/timeline.h"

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

static struct timeline_stall *find_alike(GArray *stalls, const struct timeline_stall *wanted)
{
    struct range range = stall_range(&wanted->stall);
    for (guint i = 0; i < stalls->len; i++) {
        struct timeline_stall *kept = &g_array_index(stalls, struct timeline_stall, i);
        if (kept->pid == wanted->pid && kept->stall.function == wanted->stall.function &&
            kept->stall.reason == wanted->stall.reason && kept->stall.start_ns < range.until_ns &&
            range.since_ns < stall_range(&kept->stall).until_ns)
            return kept;
    }
    return NULL;
}

void timeline_find_stalls(struct timeline *timeline, const struct view *view, guint max,
                          int64_t min_ns)
{
    g_autoptr(GArray) all = stalls_find(view, G_MAXUINT);
    for (guint i = 0; i < all->len && g_array_index(all, struct stall, i).length_ns >= min_ns;
         i++) {
        struct timeline_stall stall = describe(view, &g_array_index(all, struct stall, i));
        struct timeline_stall *alike = find_alike(timeline->stalls, &stall);
        if (alike)
            alike->alike++;
        else if (timeline->stalls->len < max)
            g_array_append_val(timeline->stalls, stall);
    }
}
