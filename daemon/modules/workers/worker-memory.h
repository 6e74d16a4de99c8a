/*
 * Chooses the limit on one worker's heap, which is fixed when the worker starts. libdw cannot free
 * part of its memory, so a worker that runs out is restarted. The new worker gets more than the
 * usual limit only if a single file needed more.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The first limit of a worker that starts small. */
#define WORKER_SMALL_BYTES ((size_t)8 << 20)

struct worker_sizes {
    unsigned least_mib; /* a worker gets this much even if the budget has no room */
    unsigned usual_mib;
    unsigned largest_mib;
};

/* The owner sets the first two fields, and zeros the rest. */
struct worker_memory {
    const struct worker_sizes *sizes;
    bool starts_small; /* the limit is WORKER_SMALL_BYTES until the worker first runs out */

    size_t limit_bytes; /* 0 while no worker runs; the owner resets it */
    size_t grown_bytes; /* the limit that the next worker wants, if that is more than usual */
    int64_t grown_ns;
    unsigned load_count; /* the files that the running worker has been given; the owner counts */
};

/* Sets `limit_bytes` for a new worker. `room_bytes` is what the memory budget allows. */
void worker_memory_choose_limit(struct worker_memory *memory, size_t room_bytes);

enum memory_outlook {
    MEMORY_RETRY_NOW,   /* a new worker may have enough */
    MEMORY_RETRY_LATER, /* the budget has no more room at present */
    MEMORY_NEVER_ENOUGH /* the file alone needs more than the largest limit */
};

/* Call when the running worker has run out of memory. Raises the next limit if that would help. */
enum memory_outlook worker_memory_note_exhausted(struct worker_memory *memory, size_t room_bytes);
/* Returns true if the worker no longer needs its raised limit. The owner must then stop it. */
bool worker_memory_shrink(struct worker_memory *memory, int64_t now_ns, size_t used_bytes);
