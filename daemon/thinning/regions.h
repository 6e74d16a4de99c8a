/* Thins regions. In each cell, a process keeps the slowest and the fastest of each name as they
 * are. The others are merged with those of similar length, so counts and totals stay exact. */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/dictionary.h"

/* Leaves other events as they are. */
void regions_thin(GArray *events, struct dictionary *dictionary, int64_t cell_ns);
