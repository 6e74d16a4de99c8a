/* Who a program's threads are. It calls them by the ids of its own PID namespace, and may do so
 * after they have exited. */
#pragma once

#include "daemon/process/process.h"

struct mapped_thread {
    uint32_t tid; /* ours; 0 if it was never seen */
    uint32_t nested_tids[NESTED_NAMESPACES_MAX];
    char name[CAPTURE_NAME_BYTES];
};

struct thread_id_map *thread_id_map_new(void);
void thread_id_map_free(struct thread_id_map *thread_ids);

/* Learns of a thread from its sample, and returns the id that the program has for it. `process`
 * may be NULL, here and below. */
uint32_t thread_id_map_note(struct thread_id_map *thread_ids, const struct process *process,
                            const struct identity *identity, const struct mapped_thread *thread);
struct mapped_thread thread_id_map_find(struct thread_id_map *thread_ids,
                                        const struct process *process,
                                        const struct identity *identity, uint32_t own_tid);
