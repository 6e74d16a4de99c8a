/* Makes batches out of kernel events: keeps the processes, unwinds, interns, and counts losses. */
#pragma once

#include "daemon/modules/symbolizer.h"
#include "daemon/pipeline/lifecycle-events.h"
#include "daemon/pipeline/wait-batch.h"

/* taken = stored + pending + the losses that count samples */
struct sample_counts {
    uint64_t taken;
    uint64_t stored;
    uint64_t pending;
    uint64_t incomplete; /* of those stored */
    uint64_t losses[LOSS_CAUSE_COUNT];
};

/* Borrows all four. */
struct pipeline *pipeline_new(struct symbolizer *symbolizer, struct process_table *processes,
                              struct interner *interner, struct lifecycle_events *lifecycle);
void pipeline_free(struct pipeline *pipeline);

/* An kernel event_handler, whose context is the pipeline. */
void pipeline_handle_event(void *context, const struct kernel_event *event);

/* Its ids are those of the current dictionary. */
void pipeline_add_event(struct pipeline *pipeline, const struct event *event);

/* A loss of one process's, whose id is of the current dictionary, since the last batch. */
void pipeline_add_process_loss(struct pipeline *pipeline, uint32_t process, uint32_t cause,
                               uint64_t count, int64_t until_ns);
/* The batch's events, with the lives of processes up to now. */
const GArray *pipeline_write_lives(struct pipeline *pipeline);

/* Flags those that pass, of all samples that have not been taken yet. A wait is split where
 * the answer changes. */
void pipeline_flag_suspended(struct pipeline *pipeline, suspension_test *test, void *context);

/* Goes on with the samples whose unwind rules have arrived. */
void pipeline_resume(struct pipeline *pipeline);
/* Between two dictionaries: saves the locations of the samples that wait from being forgotten. */
void pipeline_keep_locations(struct pipeline *pipeline);
/* When the oldest sample that waits for a rule was taken, or INT64_MAX. */
int64_t pipeline_waiting_since_ns(const struct pipeline *pipeline);
/* Appends the samples that wait, without their stacks. */
void pipeline_list_waiting(struct pipeline *pipeline, struct batch *out);
/* Counts the samples that still wait as lost. */
void pipeline_give_up(struct pipeline *pipeline);

/* All that is ready since the last call, valid until the next kernel event. */
const struct batch *pipeline_take(struct pipeline *pipeline, int64_t until_ns);

/* Waits are kept apart, and are in no count. Takes those that are ready, with their losses. */
const struct batch *pipeline_take_waits(struct pipeline *pipeline, int64_t until_ns);
/* Makes samples of the waits that are open, up to `until_ns`. */
void pipeline_cut_waits(struct pipeline *pipeline, int64_t until_ns);
/* Forgets them: their ends will not be observed. */
void pipeline_drop_waits(struct pipeline *pipeline);

struct sample_counts pipeline_counts(const struct pipeline *pipeline);
