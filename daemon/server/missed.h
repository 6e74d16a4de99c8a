/* Keeps count of what a live reader misses while it is behind, to tell it when it has caught up. */
#pragma once

#include "common/stream/batch.h"

struct missed *missed_new(void);
void missed_free(struct missed *missed);

/* Counts all of a batch that is not sent, and that covers the time between the two moments. */
void missed_add(struct missed *missed, const struct batch *batch, int64_t since_ns,
                int64_t until_ns);
/* Appends the losses and the gaps so far, which refer to no dictionary, and forgets them. */
void missed_take(struct missed *missed, GArray *events);
