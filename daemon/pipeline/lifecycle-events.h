/*
 * Tells the lives of processes as events. A segment needs nothing outside itself, so it is told the
 * start and the libraries of each process that it has a sample of, however long ago those were.
 */
#pragma once

#include "daemon/pipeline/interner.h"
#include "daemon/process/process-table.h"

/* Borrows both. */
struct biography *biography_new(struct interner *interner, struct process_table *processes);
void biography_free(struct biography *biography);

void biography_note_change(struct biography *biography, struct process_change change,
                           int64_t time_ns);
/* A sample of `identity` has `sites` as its user stack. */
void biography_note_sample(struct biography *biography, struct identity *identity,
                           struct site *const *sites, size_t count, int64_t time_ns);
/* Tells the whole life so far, also if this segment has had it: for a reader that has just come. */
void biography_tell(struct biography *biography, struct process *process);

/* Appends the events that have been noted. They wait until now because a process's owner is learnt
 * a moment after its fork or exec. */
void biography_write(struct biography *biography, struct batch *out);
