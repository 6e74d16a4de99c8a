/* Sums each process's CPU time for every 10 s: what an outline has in place of samples. */
#pragma once

#include "common/stream/batch.h"
#include "common/stream/dictionary.h"

/* Periods are counted from `origin_ns`. */
struct totals *totals_new(int64_t origin_ns);
void totals_free(struct totals *totals);

/* Counts the samples that are on a CPU and not suspended. One dictionary serves all calls. */
void totals_add(struct totals *totals, const struct dictionary *dictionary, const GArray *samples);
size_t totals_count(const struct totals *totals);

/* Moves the sums to `events` as EVENT_TOTALs, whose periods are cut to the recorded time. */
void totals_take(struct totals *totals, int64_t since_ns, int64_t until_ns, GArray *events);
