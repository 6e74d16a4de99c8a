/* Splits a wait at the times when its program suspended or resumed sampling through libprofd. */
#pragma once

#include "common/stream/batch.h"

/* Returns whether `thread`, an id of the current dictionary, was suspended at `time_ns`. Unless
 * `until_ns` is NULL, sets *until_ns to the next time at which the result may change. */
typedef bool suspension_test(void *context, uint32_t thread, int64_t time_ns, int64_t *until_ns);

/* Appends the wait's parts to `parts` (struct sample), with SAMPLE_SUSPENDED where that holds. */
void wait_split(struct sample wait, GArray *parts, suspension_test *test, void *context);
