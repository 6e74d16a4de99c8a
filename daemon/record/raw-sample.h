/* A sample that has not been unwound, with all that it needs from the moment when it was taken. */
#pragma once

#include "daemon/process/process.h"

struct raw_sample {
    int64_t time_ns;
    uint32_t flags; /* enum sample_flag */
    struct observed_sample observed;
    struct identity *identity;
    struct mapping_table *mappings;
    uint32_t tid;
    uint32_t nested_tids[NESTED_NAMESPACES_MAX];
    char thread_name[CAPTURE_NAME_BYTES];

    /* Of a copy only. */
    const struct site *awaited; /* whose rule it needs next */
    size_t bytes;
};

/* Borrows from both arguments. */
struct raw_sample raw_sample_of(const struct observation *sample, const struct process *process);

/* A copy that outlives the ring's record and the process. */
struct raw_sample *raw_sample_copy(const struct raw_sample *sample);
/* Wipes the stack bytes. */
void raw_sample_free(struct raw_sample *copy);
