/* The limit on one worker's heap. It is set as the worker starts, and held of the budget until it
 * ends. A worker that runs out is started afresh, with more only if one file alone needs that. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "daemon/modules/memory-budget.h"

struct worker_sizes {
    enum memory_consumer consumer;
    unsigned least_mib; /* which it gets even past the budget */
    unsigned usual_mib;
    unsigned largest_mib;
};

/* Its owner sets the first two, and zeros the rest. */
struct worker_memory {
    struct memory_budget *budget;
    const struct worker_sizes *sizes;

    size_t limit_bytes; /* 0 while no worker runs */
    size_t grown_bytes; /* what the next one asks for, if that is more than usual */
    int64_t grown_ns;
    unsigned loads; /* files that this one has been given; the owner counts them */
};

/* Returns the limit for a new worker. Other consumers may have to make room. */
size_t worker_memory_acquire(struct worker_memory *memory);
void worker_memory_release(struct worker_memory *memory);
/* Whether the budget may end the worker to get memory back. */
bool worker_memory_is_reclaimable(const struct worker_memory *memory);

enum shortage {
    SHORTAGE_CURABLE,   /* a new worker may do */
    SHORTAGE_FOR_NOW,   /* the budget has no more room */
    SHORTAGE_PERMANENT, /* the file alone needs more than a worker ever gets */
};

/* The running worker has run out. */
enum shortage worker_memory_note_shortage(struct worker_memory *memory);
/* True if it has long had no need of what it grew to. The owner then ends the worker. */
bool worker_memory_shrink(struct worker_memory *memory, int64_t now_ns, size_t used_bytes);
