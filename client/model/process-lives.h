/* Says which of the dictionary's process entries are the same process. A process gets a new entry
 * whenever it changes, and in each run of the daemon. */
#pragma once

#include "client/model/profile.h"

/* A time is 0 if unknown. */
struct process_life {
    int64_t start_ns;
    int64_t end_ns;
    uint32_t latest_entry; /* dictionary id */
};

struct process_lives {
    /* In order of PID, and then of start; pools come last. The first stands for dictionary id 0. */
    struct process_life *lives;
    uint32_t count;
    uint32_t *of_entry; /* by dictionary process id: an index of `lives` */
};

struct process_lives *process_lives_new(const struct profile *profile);
void process_lives_free(struct process_lives *lives);
DEFINE_SCOPED(process_lives, process_lives_free)

static inline bool thread_is_pooled(const struct dictionary *dictionary, uint32_t thread)
{
    return dictionary_process(dictionary, dictionary_thread(dictionary, thread)->process)->pool;
}

/* Returns a thread's id, as a key to compare. Pooled threads have no ids, so each entry of one gets
 * a key of its own, above all ids. */
static inline uint64_t thread_key(const struct dictionary *dictionary, uint32_t thread)
{
    return thread_is_pooled(dictionary, thread) ? UINT64_C(1) << 32 | thread
                                                : dictionary_thread(dictionary, thread)->tid;
}

/* Like thread_key(), for the PID of a process entry. */
static inline uint64_t process_key(const struct dictionary *dictionary, uint32_t process)
{
    const struct process_entry *entry = dictionary_process(dictionary, process);
    return entry->pool ? UINT64_C(1) << 32 | process : entry->pid;
}
