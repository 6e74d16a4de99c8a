#include "daemon/server/late-samples.h"

struct event late_samples_count(struct recorder *recorder, struct reply_filter *filter,
                                int64_t since_ns, int64_t until_ns)
{
    scoped(batch) pending = batch_new();
    struct dictionary *dictionary = recorder_list_pending(recorder, pending);
    reply_filter_restart(filter);
    struct batch *shown = reply_filter_apply(filter, dictionary, pending);
    batch_clip_samples(shown, since_ns, until_ns);

    struct event loss = {.kind = EVENT_LOSS, .cause = PROFD__LOSS_CAUSE__LOSS_CAUSE_NOT_UNWOUND};
    int64_t first_ns = until_ns;
    int64_t last_ns = since_ns;
    for (size_t i = 0; i < shown->samples->len; i++) {
        const struct sample *sample = &g_array_index(shown->samples, struct sample, i);
        first_ns = MIN(first_ns, sample->time_ns);
        last_ns = MAX(last_ns, sample->time_ns + MAX(sample_extent_ns(sample), 1));
        loss.value++;
    }
    loss.time_ns = first_ns;
    loss.duration_ns = last_ns - first_ns;
    return loss;
}
