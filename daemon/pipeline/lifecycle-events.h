/*
 * Reports the start, exec, library loads and exit of each process as events. A segment must be
 * readable alone, so it gets the start and the libraries of every process that it has a sample of,
 * however long ago those happened.
 */
#pragma once

#include "daemon/pipeline/interner.h"
#include "daemon/process/process-table.h"

/* Borrows its arguments. */
struct lifecycle_events *lifecycle_events_new(struct interner *interner,
                                              struct process_table *processes);
void lifecycle_events_free(struct lifecycle_events *lifecycle);

void lifecycle_events_note_change(struct lifecycle_events *lifecycle, struct process_change change,
                                  int64_t time_ns);
/* Reports the sample's process if it is new to the segment, and an EVENT_FIRST_RUN for each library
 * that is on a stack for the first time. */
void lifecycle_events_note_sample(struct lifecycle_events *lifecycle, struct identity *identity,
                                  const struct frame_list *frames, int64_t time_ns);
/* Reports the process's start, exec, exit and libraries, even if the segment already has them. */
void lifecycle_events_emit_all(struct lifecycle_events *lifecycle, struct process *process);
/* Call it when the process table has removed the process. */
void lifecycle_events_forget(struct lifecycle_events *lifecycle, uint32_t pid);

/* Moves the reported events to `out`. Their processes are added to the dictionary only here,
 * because a process's owner becomes known a moment after its fork or exec. */
void lifecycle_events_write(struct lifecycle_events *lifecycle, struct batch *out);
