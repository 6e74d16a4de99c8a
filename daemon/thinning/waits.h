/*
 * Thins waits. The parts of a long wait are joined. Long waits, and each process's worst stalls in
 * a cell, keep their own times. All others become sums, which keep each process's time for each
 * reason and cell.
 */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/dictionary.h"

/* `samples` must have only waits, from the range `since_ns` to `until_ns`. Afterwards they are
 * ordered by thread, and then by time. */
void waits_thin(GArray *samples, const struct dictionary *dictionary, int64_t cell_ns,
                int64_t since_ns, int64_t until_ns);
