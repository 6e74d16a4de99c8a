#include "daemon/pipeline/open-batch.h"

void open_batch_init(struct open_batch *open)
{
    *open = (struct open_batch){
        .batch = batch_new(), .since_ns = clock_boot_ns(), .closed = batch_new()};
}

void open_batch_clear(struct open_batch *open)
{
    batch_free(open->batch);
    batch_free(open->closed);
}

void open_batch_backdate_loss(struct open_batch *open, uint32_t cause, int64_t time_ns)
{
    open->backdated_ns[cause] = MAX(open->backdated_ns[cause], open->since_ns - time_ns);
}

struct batch *open_batch_close(struct open_batch *open, int64_t until_ns)
{
    struct batch *batch = open->batch;
    for (uint32_t cause = 0; cause < LOSS_CAUSE_COUNT; cause++) {
        int64_t since_ns = open->since_ns - open->backdated_ns[cause];
        struct event loss = {
            .kind = EVENT_LOSS,
            .time_ns = since_ns,
            .duration_ns = MAX(until_ns - since_ns, 0),
            .cause = cause,
            .value = open->losses[cause],
        };
        if (loss.value)
            g_array_append_val(batch->events, loss);
    }
    batch_clear(open->closed);
    *open = (struct open_batch){.batch = open->closed, .since_ns = until_ns, .closed = batch};
    return batch;
}
