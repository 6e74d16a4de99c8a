/* Gathers waits, apart from samples, and splits each where its thread was suspended or resumed. */
#pragma once

#include "common/stream/batch.h"

/* `thread` is an id of the current dictionary. `until_ns`, unless NULL, gets a later time, before
 * which the answer stays the same. */
typedef bool suspension_test(void *context, uint32_t thread, int64_t time_ns, int64_t *until_ns);

struct wait_batch *wait_batch_new(void);
void wait_batch_free(struct wait_batch *waits);

/* `key` stands for the wait until it is forgotten. */
void wait_batch_add(struct wait_batch *waits, const void *key, struct sample wait);
void wait_batch_count_loss(struct wait_batch *waits, uint32_t cause, uint64_t count);

/* Splits those that have been added. */
void wait_batch_split(struct wait_batch *waits, suspension_test *test, void *context);
/* The same, once, for one that has no stack yet: the suspensions may be forgotten before it has. */
void wait_batch_split_early(struct wait_batch *waits, const void *key, struct sample wait,
                            suspension_test *test, void *context);
void wait_batch_forget(struct wait_batch *waits, const void *key);

/* All since the last call, with their losses. Valid until the next. */
const struct batch *wait_batch_take(struct wait_batch *waits, int64_t until_ns);
