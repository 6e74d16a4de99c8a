/*
 * Fills the next batch with unwound samples and with events, and counts every sample that is stored
 * or lost. Waits go into a second batch, which history does not keep, and are in no count.
 */
#pragma once

#include "daemon/pipeline/lifecycle-events.h"
#include "daemon/pipeline/raw-sample.h"
#include "daemon/pipeline/wait-batch.h"

/* taken = stored + pending + the losses whose cause counts samples */
struct sample_counts {
    uint64_t taken;
    uint64_t stored;
    uint64_t pending;
    uint64_t incomplete; /* a part of `stored` */
    uint64_t losses[LOSS_CAUSE_COUNT];
};

/* Borrows its arguments. */
struct batch_builder *batch_builder_new(struct interner *interner,
                                        struct lifecycle_events *lifecycle);
void batch_builder_free(struct batch_builder *builder);

/* `seen_ns` is passed to interner_stack(). */
void batch_builder_add_sample(struct batch_builder *builder, const struct raw_sample *raw,
                              const struct frame_list *frames, bool is_whole, int64_t seen_ns);
/* The ids in `event` are those of the current dictionary. */
void batch_builder_add_event(struct batch_builder *builder, const struct event *event);
/* Returns `raw` as a sample of the current dictionary, with no stack and no flags. */
struct sample batch_builder_sample_without_stack(struct batch_builder *builder,
                                                 const struct raw_sample *raw);

/* Counts a sample that will never be unwound. */
void batch_builder_lose_sample(struct batch_builder *builder, const struct raw_sample *raw);
void batch_builder_count_loss(struct batch_builder *builder, uint32_t cause, uint64_t count);
void batch_builder_count_wait_loss(struct batch_builder *builder, uint32_t cause, uint64_t count);
/* A loss that belongs to one process of the current dictionary. */
void batch_builder_add_process_loss(struct batch_builder *builder, uint32_t process, uint32_t cause,
                                    uint64_t count, int64_t until_ns);

/* Adds the lifecycle events so far to the batch, and returns all of its events. */
const GArray *batch_builder_update_events(struct batch_builder *builder);
/* Flags the samples that their program had suspended, in the batch and in the list `pending`
 * (struct raw_sample). A wait is split where the answer changes. */
void batch_builder_flag_suspended(struct batch_builder *builder, const GList *pending,
                                  suspension_test *test, void *context);

/* Each returns all that was added since its last call, valid until its next call. */
const struct batch *batch_builder_take(struct batch_builder *builder, int64_t until_ns);
const struct batch *batch_builder_take_waits(struct batch_builder *builder, int64_t until_ns);

/* `taken` is left 0, and `pending` counts only the samples in the unfinished batch. */
struct sample_counts batch_builder_counts(const struct batch_builder *builder);
