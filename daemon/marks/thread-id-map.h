/* Who a program's threads are. It calls them by the ids of its own PID namespace, and may do so
 * after they have exited. */
#pragma once

#include "daemon/process/process.h"

struct roster_thread {
    uint32_t tid; /* ours; 0 if it was never seen */
    uint32_t nested_tids[NESTED_NAMESPACES_MAX];
    char name[CAPTURE_NAME_BYTES];
};

struct roster *roster_new(void);
void roster_free(struct roster *roster);

/* Learns of a thread from its sample, and returns the id that the program has for it. `process`
 * may be NULL, here and below. */
uint32_t roster_note(struct roster *roster, const struct process *process,
                     const struct identity *identity, const struct roster_thread *thread);
struct roster_thread roster_find(struct roster *roster, const struct process *process,
                                 const struct identity *identity, uint32_t own_tid);
