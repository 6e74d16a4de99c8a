/*
 * The samples that wait for unwind rules or mappings. Anyone may use all of its room, but when it
 * is full, the user who holds the most gives way: the newest sample of that user's largest process
 * is evicted. A user's waits count as those of another user, so that they leave room for history.
 */
#pragma once

#include "daemon/pipeline/raw-sample.h"

/* Gets a sample that is about to be evicted. */
typedef void eviction_handler(void *context, const struct raw_sample *copy);

struct pending_queue *pending_queue_new(size_t max_bytes, eviction_handler *handler, void *context);
/* It must be empty. */
void pending_queue_free(struct pending_queue *queue);

/* Returns the queue's copy of `sample`, or NULL if the sample's own process has to give way. */
struct raw_sample *pending_queue_add(struct pending_queue *queue, const struct raw_sample *sample);
/* Frees the copy, and its link in the list below. */
void pending_queue_remove(struct pending_queue *queue, struct raw_sample *copy);

/* struct raw_sample, in the order in which they were added. */
const GQueue *pending_queue_samples(const struct pending_queue *queue);
/* How many of those are not waits. */
size_t pending_queue_on_cpu_count(const struct pending_queue *queue);
