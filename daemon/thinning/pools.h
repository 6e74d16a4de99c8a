/*
 * Merges brief processes into pools (see enum pool), which have no PID. Thinning would otherwise
 * have to keep a sample of each, or give one process the time of others.
 *
 * A process that lives across an end of the input is not pooled. So history has either all of a
 * process under its PID, or none of it, apart from samples that were stored late.
 */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/dictionary.h"

struct pooling {
    int64_t since_ns; /* where the input starts */
    int64_t brief_ns; /* a process that lives this long is never pooled */
    size_t kept;      /* how many of the brief processes, the busiest, are left as they are */
};

/* Moves samples and events to pools. Marks keep their processes. Each pooled process leaves one
 * EVENT_START, and its loads. */
void pools_apply(struct batch *batch, struct dictionary *dictionary, struct pooling pooling);

/* Returns the entry of a pool for this process, which has no parent. */
struct process_entry pool_of(const struct dictionary *dictionary, uint32_t process);
/* Returns the pool's thread that has the name of `thread`. */
uint32_t pool_add_thread(struct dictionary *dictionary, uint32_t pool, uint32_t thread);
