/*
 * Thins samples of CPU time. A *stratum* is the samples of one process entry that are all
 * suspended, or all not. Weight never leaves its stratum or its cell, so every total that access
 * checks and filters on processes depend on stays exact.
 */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/dictionary.h"

struct cpu_thinning {
    double ratio; /* to full detail, so samples that are already this heavy stay as they are */
    int64_t cell_ns;
    /* Quiet strata get extra samples: nearly as many as the ratio gives in all, or at least this.
     */
    double spare_samples;
    /* Gives more exact shares, but takes time in proportion to the whole dictionary. */
    bool sorts_stacks;
};

/* Moves the waits from `samples` to a new array. */
GArray *samples_take_waits(GArray *samples);

/* `samples` must have no waits. Afterwards they are ordered by stratum, and then by time. The same
 * input always gives the same result. */
void cpu_samples_thin(GArray *samples, const struct dictionary *dictionary,
                      struct cpu_thinning thinning);
