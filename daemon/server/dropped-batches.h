/* Counts what is dropped from a live stream while its reader is behind, so that the reader can be
 * told once it has caught up. */
#pragma once

#include "common/stream/batch.h"

struct dropped_batches *dropped_batches_new(void);
void dropped_batches_free(struct dropped_batches *dropped);

/* Counts the contents of a batch that is not sent. The batch covers `since_ns` to `until_ns`. */
void dropped_batches_add(struct dropped_batches *dropped, const struct batch *batch,
                         int64_t since_ns, int64_t until_ns);
/* Appends the loss and gap events so far, and resets the counts. The events refer to no
 * dictionary. */
void dropped_batches_take(struct dropped_batches *dropped, GArray *events);
