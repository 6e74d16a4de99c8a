/*
 * Fills the next batch with unwound samples and with events, and counts every sample that is stored
 * or lost. struct sample_counts has the losses of waits, but not the waits that are stored.
 */
#pragma once

#include "daemon/pipeline/lifecycle-events.h"
#include "daemon/pipeline/raw-sample.h"
#include "daemon/pipeline/wait-table.h"

/* `taken` = `stored` + `pending` + the `losses` for which loss_cause_counts_samples() is true. */
struct sample_counts {
    uint64_t taken;
    uint64_t stored;
    uint64_t pending;
    uint64_t incomplete; /* a part of `stored` */
    uint64_t losses[LOSS_CAUSE_COUNT];
};

/* Borrows its arguments. */
struct batch_builder *batch_builder_new(struct interner *interner,
                                        struct lifecycle_events *lifecycle,
                                        struct wait_table *waits);
void batch_builder_free(struct batch_builder *builder);

/* Takes a sample of CPU time or a wait's stack. `seen_ns` is passed to interner_stack(). */
void batch_builder_add_sample(struct batch_builder *builder, const struct raw_sample *raw,
                              const struct frame_list *frames, bool is_whole, int64_t seen_ns);
/* The ids in `event` are those of the current dictionary. */
void batch_builder_add_event(struct batch_builder *builder, const struct event *event);
/* Returns `raw` as a sample of the current dictionary, with no stack and no flags. */
struct sample batch_builder_sample_without_stack(struct batch_builder *builder,
                                                 const struct raw_sample *raw);

/* Counts a sample that will never be unwound. A wait loses only its stack. */
void batch_builder_lose_sample(struct batch_builder *builder, const struct raw_sample *raw);
void batch_builder_count_loss(struct batch_builder *builder, uint32_t cause, uint64_t count);
/* Adds an EVENT_LOSS for one process. `process` is an id in the current dictionary. */
void batch_builder_add_process_loss(struct batch_builder *builder, uint32_t process, uint32_t cause,
                                    uint64_t count, int64_t until_ns);

/* Moves the lifecycle events that are waiting into the batch, and returns all of the batch's
 * events. */
const GArray *batch_builder_update_events(struct batch_builder *builder);
/* Sets SAMPLE_SUSPENDED in each sample for which `test` is true, both in the batch and in the list
 * `pending` (struct raw_sample). A wait is split at each time when the result of `test` changes. */
void batch_builder_flag_suspended(struct batch_builder *builder, const GList *pending,
                                  suspension_test *test, void *context);

/* Ends the batch and returns it. The result is valid until the next call. */
const struct batch *batch_builder_take(struct batch_builder *builder, int64_t until_ns);

/* In the result, `taken` is 0 and `pending` counts only the samples in the unfinished batch.
 * pipeline_counts() adds the rest. */
struct sample_counts batch_builder_counts(const struct batch_builder *builder);
