/* The batch of waits. Each wait is split at the times when its program suspended or resumed
 * sampling through libprofd. */
#pragma once

#include "common/stream/batch.h"

/* Returns whether `thread`, an id of the current dictionary, was suspended at `time_ns`. Unless
 * `until_ns` is NULL, sets *until_ns to the next time at which the result may change. */
typedef bool suspension_test(void *context, uint32_t thread, int64_t time_ns, int64_t *until_ns);

struct wait_batch *wait_batch_new(void);
void wait_batch_free(struct wait_batch *waits);

/* If wait_batch_split_early() was called with the same `key`, this adds the pieces from that call,
 * with the stack of `wait`. */
void wait_batch_add(struct wait_batch *waits, const void *key, struct sample wait);
void wait_batch_count_loss(struct wait_batch *waits, uint32_t cause, uint64_t count);

/* Splits the waits that have been added since the last call. */
void wait_batch_split(struct wait_batch *waits, suspension_test *test, void *context);
/* Splits a wait that is not unwound yet, because the suspends and resumes during it may be dropped
 * before it has a stack. The pieces are kept under `key` until wait_batch_forget(). */
void wait_batch_split_early(struct wait_batch *waits, const void *key, struct sample wait,
                            suspension_test *test, void *context);
void wait_batch_forget(struct wait_batch *waits, const void *key);

/* Returns the waits and losses since the last call. The result is valid until the next call. */
const struct batch *wait_batch_take(struct wait_batch *waits, int64_t until_ns);
