/* The batch that is being filled, and what has been lost meanwhile. */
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
/* Makes the loss of that cause cover `time_ns`, which may lie before the batch. */
void open_batch_backdate_loss(struct open_batch *open, uint32_t cause, int64_t time_ns);
/* Returns the batch, with its losses as events, and opens the next. Valid until the next call. */
struct batch *open_batch_close(struct open_batch *open, int64_t until_ns);

/* Nanoseconds are noise, and would double what a sample takes to store. */
static inline int64_t round_to_us(int64_t duration_ns)
{
    return (duration_ns + NS_PER_US / 2) / NS_PER_US * NS_PER_US;
}
