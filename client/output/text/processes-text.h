/* Prints the process tree as a table, with each process's execs and libraries below it. */
#pragma once

#include "client/analysis/process-tree.h"
#include "client/output/text/time-axis.h"

/* If there are many libraries, it lists only those loaded well after their program started, unless
 * `all_libraries` is true. */
void processes_text_print(const struct terminal *terminal, const struct process_tree *process_tree,
                          const struct time_axis *axis, bool all_libraries);
