/*
 * Tells the lives of processes as events. A segment needs nothing outside itself, so it is told the
 * start and the libraries of each process that it has a sample of, however long ago those were.
 */
#pragma once

#include "daemon/pipeline/interner.h"
#include "daemon/process/process-table.h"

/* Borrows both. */
struct lifecycle_events *lifecycle_events_new(struct interner *interner,
                                              struct process_table *processes);
void lifecycle_events_free(struct lifecycle_events *lifecycle);

void lifecycle_events_note_change(struct lifecycle_events *lifecycle, struct process_change change,
                                  int64_t time_ns);
/* A sample of `identity` has `locations` as its user stack. */
void lifecycle_events_note_sample(struct lifecycle_events *lifecycle, struct identity *identity,
                                  struct location *const *locations, size_t count, int64_t time_ns);
/* Tells the whole life so far, also if this segment has had it: for a reader that has just come. */
void lifecycle_events_emit_all(struct lifecycle_events *lifecycle, struct process *process);
/* The process table has forgotten the process. */
void lifecycle_events_forget(struct lifecycle_events *lifecycle, uint32_t pid);

/* Appends the events that have been noted. They wait until now because a process's owner is learnt
 * a moment after its fork or exec. */
void lifecycle_events_write(struct lifecycle_events *lifecycle, struct batch *out);
