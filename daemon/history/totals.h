/* Sums each process's CPU time for every 10 s. An outline has these totals in place of samples. */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/dictionary.h"

/* Periods are counted from `origin_ns`. */
struct totals *totals_new(int64_t origin_ns);
void totals_free(struct totals *totals);

/* Counts the samples that are on a CPU and not suspended. All calls must use the same
 * dictionary. */
void totals_add(struct totals *totals, const struct dictionary *dictionary, const GArray *samples);
size_t totals_count(const struct totals *totals);

/* Moves the sums to `events` as EVENT_TOTALs, and clips their periods to the recorded time. */
void totals_take(struct totals *totals, int64_t since_ns, int64_t until_ns, GArray *events);
