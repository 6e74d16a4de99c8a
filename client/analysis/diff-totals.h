/* The total time of each node of a diff's tree. */
#pragma once

#include "client/analysis/diff.h"

/* Returns an array by node id, which the caller frees. Entry 0 is the sum of all. A root whose
 * total thinning keeps exact has only the noise of full detail. */
struct change *diff_totals_new(const struct diff *diff);
