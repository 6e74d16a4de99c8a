/* A batch that is being filled, with the losses that have happened since it was opened. */
#pragma once

#include "common/clock.h"
#include "common/stream/batch.h"

struct open_batch {
    struct batch *batch;
    int64_t since_ns;
    uint64_t losses[LOSS_CAUSE_COUNT];
    /* Private. */
    int64_t backdated_ns[LOSS_CAUSE_COUNT]; /* how long before `since_ns` each loss begins */
    struct batch *closed;
};

void open_batch_init(struct open_batch *open);
void open_batch_clear(struct open_batch *open);
/* Extends the loss of that cause back to `time_ns`, which may be before the batch was opened. */
void open_batch_backdate_loss(struct open_batch *open, uint32_t cause, int64_t time_ns);
/* Returns the batch, with its losses as events, and opens the next one. The result is valid until
 * the next call. */
struct batch *open_batch_close(struct open_batch *open, int64_t until_ns);

/* Durations are rounded to whole microseconds: the nanoseconds are noise, and would double a
 * sample's size. */
static inline int64_t round_to_us(int64_t duration_ns)
{
    return (duration_ns + NS_PER_US / 2) / NS_PER_US * NS_PER_US;
}
