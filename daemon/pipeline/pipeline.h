/* Makes batches out of observations: keeps the processes, unwinds, interns, and counts losses. */
#pragma once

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
struct assembler *assembler_new(struct symbolizer *symbolizer, struct process_table *processes,
                                struct interner *interner, struct biography *biography);
void assembler_free(struct assembler *assembler);

/* An observation_handler, whose context is the assembler. */
void assembler_observe(void *context, const struct observation *observation);

/* Its ids are those of the current dictionary. */
void assembler_add_event(struct assembler *assembler, const struct event *event);

/* A loss of one process's, whose id is of the current dictionary, since the last batch. */
void assembler_add_process_loss(struct assembler *assembler, uint32_t process, uint32_t cause,
                                uint64_t count, int64_t until_ns);
/* The batch's events, with the lives of processes up to now. */
const GArray *assembler_write_lives(struct assembler *assembler);

/* Flags those that pass, of all samples that have not been taken yet. A wait is split where
 * the answer changes. */
void assembler_flag_suspended(struct assembler *assembler, suspension_test *test, void *context);

/* Goes on with the samples whose unwind rules have arrived. */
void assembler_resume(struct assembler *assembler);
/* Between two dictionaries: saves the sites of the samples that wait from being forgotten. */
void assembler_keep_sites(struct assembler *assembler);
/* When the oldest sample that waits for a rule was taken, or INT64_MAX. */
int64_t assembler_waiting_since_ns(const struct assembler *assembler);
/* Appends the samples that wait, without their stacks. */
void assembler_list_waiting(struct assembler *assembler, struct batch *out);
/* Counts the samples that still wait as lost. */
void assembler_give_up(struct assembler *assembler);

/* All that is ready since the last call, valid until the next observation. */
const struct batch *assembler_take(struct assembler *assembler, int64_t until_ns);

/* Waits are kept apart, and are in no count. Takes those that are ready, with their losses. */
const struct batch *assembler_take_waits(struct assembler *assembler, int64_t until_ns);
/* Makes samples of the waits that are open, up to `until_ns`. */
void assembler_cut_waits(struct assembler *assembler, int64_t until_ns);
/* Forgets them: their ends will not be observed. */
void assembler_drop_waits(struct assembler *assembler);

struct sample_counts assembler_counts(const struct assembler *assembler);
