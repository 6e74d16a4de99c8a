/* Prints the process tree as JSON. */
#pragma once

#include <stdio.h>

#include "client/analysis/process-tree.h"

void processes_json_print(FILE *file, const struct view *view, const char *origin,
                          const struct process_tree *process_tree);
