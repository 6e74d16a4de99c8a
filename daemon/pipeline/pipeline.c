#include "daemon/pipeline/pipeline.h"

#include <string.h>

#include "daemon/pipeline/location-lookup.h"
#include "daemon/pipeline/open-batch.h"
#include "daemon/pipeline/pending-queue.h"
#include "daemon/pipeline/wait-table.h"

/* Of samples that wait for unwind rules. */
#define WAITING_MAX_BYTES (32u << 20)

struct pipeline {
    struct symbolizer *symbolizer;
    struct process_table *processes;
    struct interner *interner;
    struct lifecycle_events *lifecycle;

    struct open_batch open;
    struct sample_counts counts;

    struct pending_queue *waiting;
    struct unwound_frames frames;

    struct wait_table *open_waits;
    struct wait_batch *waits;
};

static stretch_handler submit;
static eviction_handler lose_sample;

struct pipeline *pipeline_new(struct symbolizer *symbolizer, struct process_table *processes,
                              struct interner *interner, struct lifecycle_events *lifecycle)
{
    struct pipeline *pipeline = g_new0(struct pipeline, 1);
    pipeline->symbolizer = symbolizer;
    pipeline->processes = processes;
    pipeline->interner = interner;
    pipeline->lifecycle = lifecycle;
    open_batch_init(&pipeline->open);
    pipeline->waiting = pending_queue_new(WAITING_MAX_BYTES, lose_sample, pipeline);
    pipeline->open_waits = wait_table_new(submit, pipeline);
    pipeline->waits = wait_batch_new();
    return pipeline;
}

void pipeline_free(struct pipeline *pipeline)
{
    pipeline_give_up(pipeline);
    pending_queue_free(pipeline->waiting);
    open_batch_clear(&pipeline->open);
    wait_table_free(pipeline->open_waits);
    wait_batch_free(pipeline->waits);
    g_free(pipeline);
}

static void count_loss(struct pipeline *pipeline, uint32_t cause, uint64_t count)
{
    pipeline->counts.losses[cause] += count;
    pipeline->open.losses[cause] += count;
}

static uint32_t add_thread(struct pipeline *pipeline, const struct raw_sample *raw)
{
    struct dictionary *dictionary = interner_dictionary(pipeline->interner);
    struct thread_entry thread = {
        .process = interner_process(pipeline->interner, raw->identity),
        .tid = raw->tid,
        .name = dictionary_add_string(dictionary, raw->thread_name),
    };
    memcpy(thread.nested_tids, raw->nested_tids, sizeof thread.nested_tids);
    return dictionary_add_thread(dictionary, &thread);
}

/* The user frames are in `pipeline->frames`. */
static uint32_t add_stack(struct pipeline *pipeline, const struct raw_sample *raw)
{
    const struct unwound_frames *frames = &pipeline->frames;
    int64_t seen_ns = MIN(raw->time_ns, pipeline_waiting_since_ns(pipeline));
    uint32_t stack =
        interner_stack(pipeline->interner, 0, frames->locations, frames->count, seen_ns);

    size_t kernel_count = raw->captured.kernel_frame_count;
    if (!stack && (raw->captured.user || !kernel_count)) {
        struct dictionary *dictionary = interner_dictionary(pipeline->interner);
        bool is_unknown = raw->captured.user || raw->flags & SAMPLE_INCOMPLETE;
        enum module_kind kind = is_unknown ? MODULE_UNKNOWN : MODULE_KERNEL;
        stack = dictionary_add_stack(dictionary, 0, dictionary_add_placeholder(dictionary, kind));
    }
    return interner_stack(pipeline->interner, stack, raw->kernel_locations, kernel_count, seen_ns);
}

/* False when it must wait for the rule of the last of `pipeline->frames`, or for its mappings. */
static bool finish_sample(struct pipeline *pipeline, const struct raw_sample *raw)
{
    struct unwound_frames *frames = &pipeline->frames;
    frames->count = 0;
    if (raw->captured.user && !mapping_table_is_ready(raw->mappings))
        return false;
    enum unwind_result result = UNWIND_WHOLE;
    if (raw->captured.user)
        result = location_lookup_unwind(raw, frames);
    if (result == UNWIND_WAITING)
        return false;

    struct sample sample = {
        .time_ns = raw->time_ns,
        .weight_ns = round_to_us(raw->captured.weight_ns),
        .thread = add_thread(pipeline, raw),
        .stack = add_stack(pipeline, raw),
        .flags = raw->flags | (result == UNWIND_INCOMPLETE ? SAMPLE_INCOMPLETE : 0),
        .stolen_us = MIN(round_to_us(raw->captured.stolen_ns) / NS_PER_US, UINT32_MAX),
    };
    if (sample.flags & SAMPLE_OFF_CPU) {
        wait_batch_add(pipeline->waits, raw, sample);
        return true;
    }
    g_array_append_val(pipeline->open.batch->samples, sample);
    lifecycle_events_note_sample(pipeline->lifecycle, raw->identity, frames->locations,
                                 frames->count, raw->time_ns);
    return true;
}

static struct location *last_location(const struct pipeline *pipeline)
{
    return pipeline->frames.count ? pipeline->frames.locations[pipeline->frames.count - 1] : NULL;
}

static void lose_sample(void *context, const struct raw_sample *raw)
{
    struct pipeline *pipeline = context;
    uint32_t cause = PROFD__LOSS_CAUSE__LOSS_CAUSE_UNWIND_QUEUE;
    if (raw->flags & SAMPLE_OFF_CPU) {
        wait_batch_forget(pipeline->waits, raw);
        wait_batch_count_loss(pipeline->waits, cause, 1);
        return;
    }
    count_loss(pipeline, cause, 1);
    open_batch_backdate_loss(&pipeline->open, cause, raw->time_ns);
}

static void finish_or_queue(struct pipeline *pipeline, const struct raw_sample *raw)
{
    if (finish_sample(pipeline, raw))
        return;
    location_lookup_identify_ahead(raw);
    struct raw_sample *copy = pending_queue_add(pipeline->waiting, raw);
    if (copy)
        copy->awaited = last_location(pipeline);
    else
        lose_sample(pipeline, raw);
}

static const GList *oldest_waiting(const struct pipeline *pipeline)
{
    return pending_queue_samples(pipeline->waiting)->head;
}

static void submit(void *context, const struct raw_sample *raw)
{
    struct pipeline *pipeline = context;
    struct location *kernel[KERNEL_MAX_FRAMES];
    for (size_t i = 0; i < raw->captured.kernel_frame_count; i++)
        kernel[i] =
            symbolizer_kernel_location(pipeline->symbolizer, raw->captured.kernel_frames[i]);
    struct raw_sample located = *raw;
    located.kernel_locations = kernel;
    finish_or_queue(pipeline, &located);
}

static void take_sample(struct pipeline *pipeline, const struct kernel_event *event)
{
    struct process *process = process_table_sampled(pipeline->processes, event);
    if (!process->watched)
        return;
    pipeline->counts.taken++;
    struct raw_sample raw = raw_sample_of(event, process);
    submit(pipeline, &raw);
}

static void take_wait(struct pipeline *pipeline, const struct kernel_event *event)
{
    struct process *process = process_table_sampled(pipeline->processes, event);
    if (!process->watched)
        return;
    struct raw_sample raw = raw_sample_of(event, process);
    raw.time_ns -= raw.captured.weight_ns;
    raw.flags |= SAMPLE_OFF_CPU | (event->kind == KERNEL_EVENT_UNREAD_WAIT ? SAMPLE_INCOMPLETE : 0);
    if (event->kind != KERNEL_EVENT_WAIT)
        submit(pipeline, &raw);
    else if (!wait_table_open(pipeline->open_waits, &raw))
        wait_batch_count_loss(pipeline->waits, PROFD__LOSS_CAUSE__LOSS_CAUSE_UNWIND_QUEUE, 1);
}

void pipeline_handle_event(void *context, const struct kernel_event *event)
{
    struct pipeline *pipeline = context;
    switch (event->kind) {
    case KERNEL_EVENT_SAMPLE:
        take_sample(pipeline, event);
        break;
    case KERNEL_EVENT_IDLE_TICK:
        if (symbolizer_is_softirq(pipeline->symbolizer, event->sample.kernel_frames,
                                  event->sample.kernel_frame_count))
            take_sample(pipeline, event);
        break;
    case KERNEL_EVENT_WAIT:
    case KERNEL_EVENT_UNREAD_WAIT:
    case KERNEL_EVENT_FIRST_WAIT:
        take_wait(pipeline, event);
        break;
    case KERNEL_EVENT_WAIT_END:
        wait_table_end(pipeline->open_waits, event);
        break;
    case KERNEL_EVENT_WAIT_LOSS:
        wait_batch_count_loss(pipeline->waits, event->loss.cause, event->loss.count);
        break;
    case KERNEL_EVENT_LOSS:
        count_loss(pipeline, event->loss.cause, event->loss.count);
        if (loss_cause_counts_samples(event->loss.cause))
            pipeline->counts.taken += event->loss.count;
        break;
    case KERNEL_EVENT_SIDEBAND_GAP:
        process_table_scan(pipeline->processes, event->time_ns);
        symbolizer_kernel_rescan(pipeline->symbolizer);
        break;
    case KERNEL_EVENT_KERNEL_CODE:
        symbolizer_kernel_changed(pipeline->symbolizer, event->kernel_code.address,
                                  event->kernel_code.size, event->kernel_code.name);
        break;
    default:
        lifecycle_events_note_change(
            pipeline->lifecycle, process_table_apply(pipeline->processes, event), event->time_ns);
    }
}

void pipeline_add_event(struct pipeline *pipeline, const struct event *event)
{
    g_array_append_vals(pipeline->open.batch->events, event, 1);
}

void pipeline_add_process_loss(struct pipeline *pipeline, uint32_t process, uint32_t cause,
                               uint64_t count, int64_t until_ns)
{
    struct event loss = {
        .kind = EVENT_LOSS,
        .time_ns = pipeline->open.since_ns,
        .duration_ns = MAX(until_ns - pipeline->open.since_ns, 0),
        .cause = cause,
        .value = count,
        .process = process,
    };
    pipeline->counts.losses[cause] += count;
    pipeline_add_event(pipeline, &loss);
}

const GArray *pipeline_write_lives(struct pipeline *pipeline)
{
    lifecycle_events_write(pipeline->lifecycle, pipeline->open.batch);
    return pipeline->open.batch->events;
}

static void flag_suspended(GArray *samples, suspension_test *test, void *context)
{
    for (size_t i = 0; i < samples->len; i++) {
        struct sample *sample = &g_array_index(samples, struct sample, i);
        if (test(context, sample->thread, sample->time_ns, NULL))
            sample->flags |= SAMPLE_SUSPENDED;
    }
}

static struct sample stackless(struct pipeline *pipeline, const struct raw_sample *raw)
{
    return (struct sample){
        .time_ns = raw->time_ns,
        .weight_ns = round_to_us(raw->captured.weight_ns),
        .thread = add_thread(pipeline, raw),
    };
}

void pipeline_flag_suspended(struct pipeline *pipeline, suspension_test *test, void *context)
{
    flag_suspended(pipeline->open.batch->samples, test, context);
    wait_batch_split(pipeline->waits, test, context);
    for (const GList *link = oldest_waiting(pipeline); link; link = link->next) {
        struct raw_sample *raw = link->data;
        if (raw->flags & SAMPLE_OFF_CPU)
            wait_batch_split_early(pipeline->waits, raw, stackless(pipeline, raw), test, context);
        else if (test(context, add_thread(pipeline, raw), raw->time_ns, NULL))
            raw->flags |= SAMPLE_SUSPENDED;
    }
}

void pipeline_resume(struct pipeline *pipeline)
{
    for (const GList *link = oldest_waiting(pipeline), *next = NULL; link; link = next) {
        struct raw_sample *raw = link->data;
        next = link->next;
        if (raw->awaited && !raw->awaited->rule)
            continue;
        if (!finish_sample(pipeline, raw)) {
            raw->awaited = last_location(pipeline);
            continue;
        }
        wait_batch_forget(pipeline->waits, raw);
        pending_queue_remove(pipeline->waiting, raw);
    }
}

void pipeline_keep_locations(struct pipeline *pipeline)
{
    for (const GList *link = oldest_waiting(pipeline); link; link = link->next) {
        struct raw_sample *raw = link->data;
        raw->awaited = NULL;
        for (size_t i = 0; i < raw->captured.kernel_frame_count; i++)
            location_touch(raw->kernel_locations[i]);
    }
}

int64_t pipeline_waiting_since_ns(const struct pipeline *pipeline)
{
    const GList *oldest = oldest_waiting(pipeline);
    return oldest ? ((const struct raw_sample *)oldest->data)->time_ns : INT64_MAX;
}

void pipeline_list_waiting(struct pipeline *pipeline, struct batch *out)
{
    for (const GList *link = oldest_waiting(pipeline); link; link = link->next) {
        const struct raw_sample *raw = link->data;
        struct sample sample = stackless(pipeline, raw);
        sample.flags = raw->flags;
        g_array_append_val(out->samples, sample);
    }
}

void pipeline_give_up(struct pipeline *pipeline)
{
    for (const GList *link; (link = oldest_waiting(pipeline));) {
        lose_sample(pipeline, link->data);
        pending_queue_remove(pipeline->waiting, link->data);
    }
}

const struct batch *pipeline_take(struct pipeline *pipeline, int64_t until_ns)
{
    lifecycle_events_write(pipeline->lifecycle, pipeline->open.batch);
    struct batch *batch = open_batch_close(&pipeline->open, until_ns);
    pipeline->counts.stored += batch->samples->len;
    for (size_t i = 0; i < batch->samples->len; i++)
        if (g_array_index(batch->samples, struct sample, i).flags & SAMPLE_INCOMPLETE)
            pipeline->counts.incomplete++;

    /* Only now, because suspension is exact to the nanosecond. */
    for (size_t i = 0; i < batch->samples->len; i++) {
        struct sample *sample = &g_array_index(batch->samples, struct sample, i);
        sample->time_ns -= sample->time_ns % NS_PER_US;
    }
    return batch;
}

const struct batch *pipeline_take_waits(struct pipeline *pipeline, int64_t until_ns)
{
    return wait_batch_take(pipeline->waits, until_ns);
}

void pipeline_cut_waits(struct pipeline *pipeline, int64_t until_ns)
{
    wait_table_cut(pipeline->open_waits, until_ns);
}

void pipeline_drop_waits(struct pipeline *pipeline)
{
    wait_table_clear(pipeline->open_waits);
}

struct sample_counts pipeline_counts(const struct pipeline *pipeline)
{
    struct sample_counts counts = pipeline->counts;
    counts.pending =
        pipeline->open.batch->samples->len + pending_queue_on_cpu_count(pipeline->waiting);
    return counts;
}
