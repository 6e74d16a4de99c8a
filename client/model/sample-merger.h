/* Merges samples of CPU time that share a thread, a stack and flags as they arrive, so that a long
 * range in full detail takes memory by distinct stacks. A merged sample has the sum of the weights,
 * the latest time, and their number in `count`. Nothing is dropped, so it is not thinned. */
#pragma once

#include "client/filter/time-spec.h"
#include "common/stream/batch.h"
#include "common/stream/dictionary.h"

struct merging {
    struct range range; /* only samples inside it are merged, so views must cover all of it */
    /* Unless this is 0, the time from the first sample to the range's end is divided into so many
     * slices. Only samples in the same slice are merged, and the result has their mean time. */
    uint32_t slices;
    /* Also merges the threads of processes that differ only in their ids, parents and times. The
     * result has the thread of its latest sample. */
    bool ignores_ids;
};

struct sample_merger *sample_merger_new(struct merging merging);
void sample_merger_free(struct sample_merger *merger);

/* Merges the samples that were appended since the last call into the earlier ones. */
void sample_merger_merge(struct sample_merger *merger, GArray *samples,
                         const struct dictionary *dictionary);

/* Frees what only sample_merger_merge() needs. */
void sample_merger_finish(struct sample_merger *merger);

/* Returns the sum of each weight squared, over all that the sample at `index` holds. */
double sample_merger_squared_weights(const struct sample_merger *merger, guint index);

size_t sample_merger_bytes(const struct sample_merger *merger);
