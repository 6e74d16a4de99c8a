/*
 * Finds the frames of each sample, and passes it on to the batch builder. A sample that lacks an
 * unwind rule or its mappings is *pending*: it is copied into a bounded queue, and later goes on
 * from the frame where it stopped.
 */
#pragma once

#include "daemon/pipeline/batch-builder.h"
#include "daemon/runtimes/runtimes.h"

/* Borrows its arguments. */
struct sample_unwinder *sample_unwinder_new(struct symbolizer *symbolizer,
                                            struct runtimes *runtimes,
                                            struct batch_builder *builder);
void sample_unwinder_free(struct sample_unwinder *unwinder);

void sample_unwinder_submit(struct sample_unwinder *unwinder, const struct raw_sample *raw);
/* Goes on with the pending samples whose rules or mappings have arrived. */
void sample_unwinder_resume(struct sample_unwinder *unwinder);
/* Counts all pending samples as lost. */
void sample_unwinder_drop_pending(struct sample_unwinder *unwinder);
/* Call it just before symbolizer_evict_locations(). Pending samples drop their user frames, whose
 * locations may be evicted, and are later unwound again from the start. */
void sample_unwinder_release_locations(struct sample_unwinder *unwinder);

/* The pending samples (struct raw_sample), oldest first. */
const GList *sample_unwinder_pending(const struct sample_unwinder *unwinder);
size_t sample_unwinder_pending_count(const struct sample_unwinder *unwinder);
/* When the oldest pending sample was taken, or INT64_MAX. */
int64_t sample_unwinder_pending_since_ns(const struct sample_unwinder *unwinder);
