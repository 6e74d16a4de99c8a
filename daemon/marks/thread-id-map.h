/* Translates between a program's thread ids and the daemon's. A mark ring has "inner" thread ids,
 * from the program's own PID namespace. The map keeps threads that have exited, because their
 * records may be read later. */
#pragma once

#include "daemon/process/process.h"

struct mapped_thread {
    uint32_t tid; /* in the daemon's PID namespace; 0 if unknown */
    uint32_t nested_tids[NESTED_NAMESPACES_MAX];
    char name[CAPTURE_NAME_BYTES];
};

struct thread_id_map *thread_id_map_new(void);
void thread_id_map_free(struct thread_id_map *thread_ids);

/* Adds a thread that was seen in a sample. Returns its inner id, or 0 if that is unknown. `process`
 * may be NULL. */
uint32_t thread_id_map_note(struct thread_id_map *thread_ids, const struct process *process,
                            const struct identity *identity, const struct mapped_thread *thread);
/* Returns as much as is known of the thread with this inner id. `process` may be NULL. */
struct mapped_thread thread_id_map_find(struct thread_id_map *thread_ids,
                                        const struct process *process,
                                        const struct identity *identity, uint32_t inner_tid);
