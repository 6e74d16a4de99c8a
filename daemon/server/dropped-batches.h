/* Keeps count of what a live reader misses while it is behind, to tell it when it has caught up. */
#pragma once

#include "common/stream/batch.h"

struct dropped_batches *dropped_batches_new(void);
void dropped_batches_free(struct dropped_batches *dropped);

/* Counts all of a batch that is not sent, and that covers the time between the two moments. */
void dropped_batches_add(struct dropped_batches *dropped, const struct batch *batch,
                         int64_t since_ns, int64_t until_ns);
/* Appends the losses and the gaps so far, which refer to no dictionary, and forgets them. */
void dropped_batches_take(struct dropped_batches *dropped, GArray *events);
