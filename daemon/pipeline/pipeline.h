/*
 * Turns kernel events into batches. A sample goes from the process table, which says whose it is,
 * to the sample unwinder, which finds its frames, and on to the batch builder. The pipeline has no
 * timer: the recorder says when a batch or a dictionary ends.
 */
#pragma once

#include "daemon/marks/mark-clients.h"
#include "daemon/pipeline/batch-builder.h"
#include "daemon/pipeline/subscriber.h"
#include "daemon/runtimes/runtimes.h"

/* The layers that a sample passes through. */
struct pipeline_layers {
    struct process_table *processes;
    struct symbolizer *symbolizer;
    struct runtimes *runtimes;
    struct mark_clients *mark_clients;
};

/* Borrows the layers. */
struct pipeline *pipeline_new(const struct pipeline_layers *layers);
void pipeline_free(struct pipeline *pipeline);

/* A kernel_event_handler, whose context is the pipeline. Events come in time order. */
void pipeline_handle_event(void *context, const struct kernel_event *event);
/* Adds an event that did not come from the kernel, such as a mark or a gap. Its ids are those of
 * the current dictionary. */
void pipeline_add_event(struct pipeline *pipeline, const struct event *event);
/* Repeats the process's start, exec and library loads in the next batch, for a live stream that has
 * just begun. */
void pipeline_describe_process(struct pipeline *pipeline, struct process *process);
/* Repeats the EVENT_CONNECT of each libprofd client in the next batch. */
void pipeline_describe_connections(struct pipeline *pipeline);
/* Call it when the process table has removed the process. */
void pipeline_forget_process(struct pipeline *pipeline, uint32_t pid);

/* Goes on with the pending samples, after rules or mappings have arrived. */
void pipeline_resume(struct pipeline *pipeline);
/* Returns the time of the oldest sample that still lacks a frame or a name, or INT64_MAX. */
int64_t pipeline_unresolved_since_ns(const struct pipeline *pipeline, bool with_waits);
/* Appends the pending samples and waits to `out`, without stacks. */
void pipeline_list_pending(struct pipeline *pipeline, struct batch *out);
/* Counts all pending samples as lost. */
void pipeline_drop_pending(struct pipeline *pipeline);

/* Ends the batch, after all events up to `until_ns`. The result is valid until the next call. */
struct batch_update pipeline_finish_batch(struct pipeline *pipeline, int64_t until_ns);
/* Starts an empty dictionary, and evicts the cached locations that have not been used lately. Call
 * it just after a batch has ended. */
void pipeline_start_dictionary(struct pipeline *pipeline);

struct interner *pipeline_interner(const struct pipeline *pipeline);
struct sample_counts pipeline_counts(const struct pipeline *pipeline);
