/* Sums each process's CPU time in each cell. An outline has these totals in place of samples. */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/dictionary.h"

struct totals *totals_new(int64_t cell_ns);
void totals_free(struct totals *totals);
DEFINE_SCOPED(totals, totals_free)

/* Counts the samples that are on a CPU and not suspended. All calls must use the same
 * dictionary. */
void totals_add(struct totals *totals, const struct dictionary *dictionary, const GArray *samples);

/* Moves the sums to `events` as EVENT_TOTALs. Their periods are clipped to the range from
 * `since_ns` to `until_ns`, which is first widened to include every sample. */
void totals_take(struct totals *totals, int64_t since_ns, int64_t until_ns, GArray *events);
