/* Measures how much of a span of time lies outside gaps. Loads are divided by that time, so that a
 * gap does not look like a quiet period. */
#pragma once

#include "client/filter/time-spec.h"

/* `gaps` holds struct event, in any order, and the gaps may overlap. A sample next to a gap covers
 * up to `reach_ns` of the gap, so that much at each end of a gap counts as data. */
struct coverage *coverage_new(const GArray *gaps, struct range range, int64_t reach_ns);
void coverage_free(struct coverage *coverage);
DEFINE_SCOPED(coverage, coverage_free)

/* Returns the time in `span` that has data. Time outside the coverage's range has none. */
int64_t coverage_data_ns(const struct coverage *coverage, struct range span);
/* Removes from the front of `span` everything up to the end of its first run of data, and gives
 * that run. Returns false if `span` has no data. */
bool coverage_take_run(const struct coverage *coverage, struct range *span, struct range *run);
