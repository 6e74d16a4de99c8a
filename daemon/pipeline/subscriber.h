/* How batches leave the pipeline. History is one subscriber, and the live streams are another. */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/dictionary.h"

/* All that became ready since the previous update. Times count from boot. */
struct batch_update {
    struct dictionary *dictionary; /* a subscriber may add entries to it */
    uint32_t generation;           /* changes whenever the dictionary is a new one */
    const struct batch *batch;     /* with every kind of sample: see enum sample_kind */
    int64_t until_ns;              /* the kernel's rings have been read up to this time */
};

/* A subscriber must not call the recorder from these functions. */
struct subscriber {
    /* Called about once a second, also when the batch is empty. */
    void (*on_batch)(void *context, const struct batch_update *update);
    /* Optional. Called just before the dictionary is freed. */
    void (*on_dictionary_end)(void *context, const struct dictionary *dictionary);
    /* Optional. Returns the memory that the subscriber holds outside the heap, which counts against
     * the daemon's memory budget. */
    size_t (*extra_memory_bytes)(void *context);
};
