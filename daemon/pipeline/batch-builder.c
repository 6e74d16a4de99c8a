#include "daemon/pipeline/batch-builder.h"

#include "daemon/pipeline/open-batch.h"

struct batch_builder {
    struct interner *interner;
    struct lifecycle_events *lifecycle;
    struct open_batch open;
    struct wait_table *waits;
    struct sample_counts counts;
};

struct batch_builder *batch_builder_new(struct interner *interner,
                                        struct lifecycle_events *lifecycle,
                                        struct wait_table *waits)
{
    struct batch_builder *builder = g_new0(struct batch_builder, 1);
    builder->interner = interner;
    builder->lifecycle = lifecycle;
    builder->waits = waits;
    open_batch_init(&builder->open);
    return builder;
}

void batch_builder_free(struct batch_builder *builder)
{
    open_batch_clear(&builder->open);
    g_free(builder);
}

/* Returns a root for a sample that has no user frames: [unknown] if it should have had some, or
 * else [kernel] if it has no kernel frames either. Returns 0 for any other sample. */
static uint32_t add_pseudo_root(struct batch_builder *builder, const struct raw_sample *raw,
                                const struct frame_list *frames)
{
    if (frames->count &&
        (frames->frames[frames->count - 1].kind != FRAME_KERNEL || !raw->captured.user))
        return 0;
    struct dictionary *dictionary = interner_dictionary(builder->interner);
    bool is_unknown = raw->captured.user || raw->flags & SAMPLE_INCOMPLETE;
    enum module_kind kind = is_unknown ? MODULE_UNKNOWN : MODULE_KERNEL;
    return dictionary_add_stack(dictionary, 0, dictionary_add_pseudo_location(dictionary, kind));
}

struct sample batch_builder_sample_without_stack(struct batch_builder *builder,
                                                 const struct raw_sample *raw)
{
    return (struct sample){
        .time_ns = raw->time_ns,
        .weight_ns = round_to_us(raw->captured.weight_ns),
        .thread = interner_thread(builder->interner, raw),
    };
}

void batch_builder_add_sample(struct batch_builder *builder, const struct raw_sample *raw,
                              const struct frame_list *frames, bool is_whole, int64_t seen_ns)
{
    uint32_t root = add_pseudo_root(builder, raw, frames);
    uint32_t stack = interner_stack(builder->interner, root, frames, seen_ns, raw->stack_id);
    if (raw->stack_id) {
        wait_table_set_stack(builder->waits, raw, stack,
                             is_whole && !(raw->flags & SAMPLE_INCOMPLETE));
        return;
    }
    struct sample sample = batch_builder_sample_without_stack(builder, raw);
    sample.stack = stack;
    sample.flags = raw->flags | (is_whole ? 0 : SAMPLE_INCOMPLETE);
    sample.stolen_us = MIN(round_to_us(raw->captured.stolen_ns) / NS_PER_US, UINT32_MAX);
    g_array_append_val(builder->open.batch->samples, sample);
    lifecycle_events_note_sample(builder->lifecycle, raw->identity, frames, raw->time_ns);
}

void batch_builder_add_event(struct batch_builder *builder, const struct event *event)
{
    g_array_append_vals(builder->open.batch->events, event, 1);
}

void batch_builder_count_loss(struct batch_builder *builder, uint32_t cause, uint64_t count)
{
    builder->counts.losses[cause] += count;
    builder->open.losses[cause] += count;
}

void batch_builder_lose_sample(struct batch_builder *builder, const struct raw_sample *raw)
{
    uint32_t cause = PROFD__LOSS_CAUSE__LOSS_CAUSE_UNWIND_QUEUE;
    if (raw->stack_id) {
        wait_table_set_stack(builder->waits, raw, 0, false);
        return;
    }
    batch_builder_count_loss(builder, cause, 1);
    open_batch_backdate_loss(&builder->open, cause, raw->time_ns);
}

void batch_builder_add_process_loss(struct batch_builder *builder, uint32_t process, uint32_t cause,
                                    uint64_t count, int64_t until_ns)
{
    struct event loss = {
        .kind = EVENT_LOSS,
        .time_ns = builder->open.since_ns,
        .duration_ns = MAX(until_ns - builder->open.since_ns, 0),
        .cause = cause,
        .value = count,
        .process = process,
    };
    builder->counts.losses[cause] += count;
    batch_builder_add_event(builder, &loss);
}

const GArray *batch_builder_update_events(struct batch_builder *builder)
{
    lifecycle_events_write(builder->lifecycle, builder->open.batch);
    return builder->open.batch->events;
}

void batch_builder_flag_suspended(struct batch_builder *builder, const GList *pending,
                                  suspension_test *test, void *context)
{
    GArray *samples = builder->open.batch->samples;
    for (size_t i = 0; i < samples->len; i++) {
        struct sample *sample = &g_array_index(samples, struct sample, i);
        if (test(context, sample->thread, sample->time_ns, NULL))
            sample->flags |= SAMPLE_SUSPENDED;
    }
    wait_table_split(builder->waits, test, context);
    for (; pending; pending = pending->next) {
        struct raw_sample *raw = pending->data;
        struct sample sample = batch_builder_sample_without_stack(builder, raw);
        if (test(context, sample.thread, sample.time_ns, NULL))
            raw->flags |= SAMPLE_SUSPENDED;
    }
}

const struct batch *batch_builder_take(struct batch_builder *builder, int64_t until_ns)
{
    batch_builder_update_events(builder);
    struct batch *batch = open_batch_close(&builder->open, until_ns);
    builder->counts.stored += batch->samples->len;
    for (size_t i = 0; i < batch->samples->len; i++) {
        struct sample *sample = &g_array_index(batch->samples, struct sample, i);
        builder->counts.incomplete += (sample->flags & SAMPLE_INCOMPLETE) != 0;
        /* Times are rounded to microseconds this late because flagging suspended samples needs
         * their exact times. */
        sample->time_ns -= sample->time_ns % NS_PER_US;
    }
    wait_table_take(builder->waits, batch->samples);
    return batch;
}

struct sample_counts batch_builder_counts(const struct batch_builder *builder)
{
    struct sample_counts counts = builder->counts;
    counts.pending = builder->open.batch->samples->len;
    return counts;
}
