/* Private to process-tree.c: gives each process its execs and its loaded libraries. */
#pragma once

#include "client/analysis/process-tree.h"

/* Reads the profile's events. `by_entry` and each process's `first_entry` must be set. */
void process_events_read(struct process_tree *process_tree, const struct profile *profile);

/* Returns the time of the process's last known exec up to `time_ns`, or 0. */
int64_t process_events_last_exec_ns(const struct process *process, int64_t time_ns);
