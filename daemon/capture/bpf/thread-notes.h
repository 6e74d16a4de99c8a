/* What earlier samples have found out about a thread, so that no search is repeated needlessly.
 * Only threads that need a search, or have a title, come here. A note is a hint, and is checked at
 * each use. */
#pragma once

#include "daemon/capture/bpf/kernel-types.h"

/* Threads whose ids differ by a multiple of this overwrite each other's notes. */
#define THREAD_NOTES_MAX 4096
/* After this many failures in a row, a search runs in only one of this many samples. */
#define SEARCH_PATIENCE 32

struct thread_notes {
    __u64 owner;
    __u64 go_slot;           /* where the thread keeps its running g, or 0 */
    __u32 go_searched_bytes; /* below the thread pointer */
    __u32 go_misses;
    __u64 ocaml_domain;
    __u32 ocaml_misses;
    __u32 link_misses;
    __u64 title_due_ns;
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, THREAD_NOTES_MAX);
    __type(key, __u32);
    __type(value, struct thread_notes);
} thread_notes SEC(".maps");

static __always_inline struct thread_notes *notes_of(struct task_struct *task)
{
    __u32 index = (__u32)task->pid % THREAD_NOTES_MAX;
    struct thread_notes *notes = bpf_map_lookup_elem(&thread_notes, &index);
    __u64 owner = task->start_boottime + task->self_exec_id;
    if (notes && notes->owner != owner)
        *notes = (struct thread_notes){.owner = owner};
    return notes;
}

/* Counts a miss in advance. A search that succeeds sets `*misses` to 0. */
static __always_inline int is_search_due(__u32 *misses)
{
    __u32 count = (*misses)++;
    return count < SEARCH_PATIENCE || count % SEARCH_PATIENCE == 0;
}
