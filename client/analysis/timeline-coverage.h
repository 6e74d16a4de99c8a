/* How much of any span of time has data, so that no load is divided by a gap. */
#pragma once

#include "client/filter/time-spec.h"

/* `gaps` holds struct event, in any order, and they may overlap. Samples stand for time up to
 * `reach_ns` into a gap, which therefore counts as data. */
struct coverage *coverage_new(const GArray *gaps, struct range range, int64_t reach_ns);
void coverage_free(struct coverage *coverage);
DEFINE_SCOPED(coverage, coverage_free)

/* There is no data outside the coverage's range. */
int64_t coverage_data_ns(const struct coverage *coverage, struct range span);
