/*
 * Holds the samples that wait for unwind rules or mappings, within a limit on memory. One user may
 * fill the whole queue. When it is full, it picks the user who holds the most memory, then that
 * user's process that holds the most, and evicts that process's newest sample.
 */
#pragma once

#include "daemon/pipeline/raw-sample.h"

/* Is called with each sample that is about to be evicted. */
typedef void eviction_handler(void *context, const struct raw_sample *copy);

struct pending_queue *pending_queue_new(size_t max_bytes, eviction_handler *handler, void *context);
/* The queue must be empty. */
void pending_queue_free(struct pending_queue *queue);

/* Returns the queue's copy of `sample`, or NULL if `sample` itself is the one to evict. */
struct raw_sample *pending_queue_add(struct pending_queue *queue, const struct raw_sample *sample);
/* Calls raw_sample_save_progress() and updates the memory accounting. Does nothing if the queue is
 * full and the new progress is larger than the one already saved. */
void pending_queue_save_progress(struct pending_queue *queue, struct raw_sample *copy,
                                 const struct unwind_cursor *cursor, const struct frame *frames,
                                 size_t count);
/* Frees the copy, and its link in pending_queue_samples(). */
void pending_queue_remove(struct pending_queue *queue, struct raw_sample *copy);

/* The copies (struct raw_sample), in the order in which they were added. */
const GQueue *pending_queue_samples(const struct pending_queue *queue);
