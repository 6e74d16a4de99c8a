/*
 * The samples that wait for unwind rules or mappings, within a limit on memory. Any user may fill
 * the queue. When it is full, it evicts the newest sample of the largest process of the user who
 * holds the most. A user's waits count as another user, so that they cannot crowd out history.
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
/* Calls raw_sample_save_progress(). While the queue is full, a copy keeps its earlier progress
 * rather than grow. */
void pending_queue_save_progress(struct pending_queue *queue, struct raw_sample *copy,
                                 const struct unwind_cursor *cursor, const struct frame *frames,
                                 size_t count);
/* Frees the copy, and its link in pending_queue_samples(). */
void pending_queue_remove(struct pending_queue *queue, struct raw_sample *copy);

/* The copies (struct raw_sample), in the order in which they were added. */
const GQueue *pending_queue_samples(const struct pending_queue *queue);
/* Counts the copies that are not waits. */
size_t pending_queue_on_cpu_count(const struct pending_queue *queue);
