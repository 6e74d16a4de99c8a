#include "daemon/pipeline/pipeline.h"

#include "daemon/pipeline/mark-merger.h"
#include "daemon/pipeline/sample-unwinder.h"
#include "daemon/pipeline/wait-table.h"

/* The most samples that wait for the end of an exec. */
#define IN_EXEC_MAX 256

struct pipeline {
    struct pipeline_layers layers;
    struct interner *interner;
    struct lifecycle_events *lifecycle;
    struct batch_builder *builder;
    struct sample_unwinder *unwinder;
    /* The stacks of waits have a queue of their own, so that they cannot crowd out samples of CPU
     * time, or delay a reply that has no waits. */
    struct sample_unwinder *wait_unwinder;
    struct wait_table *waits;
    /* Copies of samples that were taken in an exec, before BPF sent the arguments. They wait, until
     * the end of the batch at the latest, so that they get the new program's label. */
    GQueue in_exec;
    struct sample_charge in_exec_charge;
    uint64_t samples_taken;
};

struct pipeline *pipeline_new(const struct pipeline_layers *layers)
{
    struct pipeline *pipeline = g_new0(struct pipeline, 1);
    pipeline->layers = *layers;
    pipeline->interner = interner_new();
    pipeline->lifecycle = lifecycle_events_new(pipeline->interner, layers->processes);
    pipeline->waits = wait_table_new(pipeline->interner);
    pipeline->builder = batch_builder_new(pipeline->interner, pipeline->lifecycle, pipeline->waits);
    pipeline->unwinder =
        sample_unwinder_new(layers->symbolizer, layers->runtimes, pipeline->builder);
    pipeline->wait_unwinder =
        sample_unwinder_new(layers->symbolizer, layers->runtimes, pipeline->builder);
    return pipeline;
}

/* A `pid` of 0 releases the samples of all processes. */
static void release_in_exec(struct pipeline *pipeline, uint32_t pid)
{
    for (GList *link = pipeline->in_exec.head, *next = NULL; link; link = next) {
        struct raw_sample *raw = link->data;
        next = link->next;
        if (pid && raw->identity->pid != pid)
            continue;
        g_queue_delete_link(&pipeline->in_exec, link);
        sample_unwinder_submit(pipeline->unwinder, raw);
        raw_sample_free(raw);
    }
}

void pipeline_free(struct pipeline *pipeline)
{
    g_queue_clear_full(&pipeline->in_exec, (GDestroyNotify)raw_sample_free);
    sample_unwinder_free(pipeline->unwinder);
    sample_unwinder_free(pipeline->wait_unwinder);
    wait_table_free(pipeline->waits);
    batch_builder_free(pipeline->builder);
    lifecycle_events_free(pipeline->lifecycle);
    interner_free(pipeline->interner);
    g_free(pipeline);
}

static void handle_sample(struct pipeline *pipeline, const struct kernel_event *event)
{
    struct process *process = process_table_sampled(pipeline->layers.processes, event);
    if (!process->watched)
        return;
    struct raw_sample raw = raw_sample_of(event, process);
    scoped(runtime_sample) runtime = raw.runtime =
        runtimes_read_section(pipeline->layers.runtimes, event);
    if (event->kind == KERNEL_EVENT_WAIT_STACK) {
        raw.flags = event->is_stack_unread ? SAMPLE_INCOMPLETE : 0;
        wait_table_expect_stack(pipeline->waits, &raw);
        sample_unwinder_submit(pipeline->wait_unwinder, &raw);
        return;
    }
    pipeline->samples_taken++;
    if (process->label.awaits_arguments && pipeline->in_exec.length < IN_EXEC_MAX)
        g_queue_push_tail(&pipeline->in_exec, raw_sample_copy(&raw, &pipeline->in_exec_charge));
    else
        sample_unwinder_submit(pipeline->unwinder, &raw);
}

static void handle_wait(struct pipeline *pipeline, const struct kernel_event *event)
{
    if (event->stack_id) {
        wait_table_add(pipeline->waits, event->stack_id, &event->wait);
        return;
    }
    /* A later process with that PID must not get the wait. */
    const struct process *process = process_table_find(pipeline->layers.processes, event->pid);
    if (!process || process->identity->start_ns > event->wait.since_ns + event->wait.weight_ns)
        return;
    struct raw_sample raw = raw_sample_of(&(struct kernel_event){.pid = event->pid,
                                                                 .tid = event->tid,
                                                                 .nested_tids = event->nested_tids},
                                          process);
    wait_table_add_without_stack(pipeline->waits, &raw, &event->wait);
}

void pipeline_handle_event(void *context, const struct kernel_event *event)
{
    struct pipeline *pipeline = context;
    struct symbolizer *symbolizer = pipeline->layers.symbolizer;
    switch (event->kind) {
    case KERNEL_EVENT_SAMPLE:
    case KERNEL_EVENT_WAIT_STACK:
        handle_sample(pipeline, event);
        break;
    case KERNEL_EVENT_IDLE_TICK:
        if (symbolizer_is_softirq(symbolizer, event->sample.kernel_frames,
                                  event->sample.kernel_frame_count))
            handle_sample(pipeline, event);
        break;
    case KERNEL_EVENT_WAIT:
        handle_wait(pipeline, event);
        break;
    case KERNEL_EVENT_WAIT_RELEASE:
        wait_table_release(pipeline->waits, event->stack_id);
        break;
    case KERNEL_EVENT_LOSS:
        batch_builder_count_loss(pipeline->builder, event->loss.cause, event->loss.count);
        if (loss_cause_counts_samples(event->loss.cause))
            pipeline->samples_taken += event->loss.count;
        break;
    case KERNEL_EVENT_SIDEBAND_GAP:
        process_table_note_gap(pipeline->layers.processes, event->time_ns);
        symbolizer_kernel_rescan(symbolizer);
        break;
    case KERNEL_EVENT_KERNEL_CODE:
        symbolizer_kernel_changed(symbolizer, event->kernel_code.address, event->kernel_code.size,
                                  event->kernel_code.name);
        break;
    case KERNEL_EVENT_RUNTIME_DATA:
        runtimes_receive(pipeline->layers.runtimes, event);
        break;
    default:
        lifecycle_events_note_change(pipeline->lifecycle,
                                     process_table_apply(pipeline->layers.processes, event),
                                     event->time_ns);
        if (event->kind == KERNEL_EVENT_TASK)
            release_in_exec(pipeline, event->pid);
    }
}

void pipeline_add_event(struct pipeline *pipeline, const struct event *event)
{
    batch_builder_add_event(pipeline->builder, event);
}

void pipeline_describe_process(struct pipeline *pipeline, struct process *process)
{
    lifecycle_events_emit_all(pipeline->lifecycle, process);
}

void pipeline_describe_connections(struct pipeline *pipeline)
{
    mark_clients_reset_reported(pipeline->layers.mark_clients);
}

void pipeline_forget_process(struct pipeline *pipeline, uint32_t pid)
{
    lifecycle_events_forget(pipeline->lifecycle, pid);
    runtimes_forget_process(pipeline->layers.runtimes, pid);
}

void pipeline_resume(struct pipeline *pipeline)
{
    sample_unwinder_resume(pipeline->unwinder);
    sample_unwinder_resume(pipeline->wait_unwinder);
}

int64_t pipeline_unresolved_since_ns(const struct pipeline *pipeline, bool with_waits)
{
    int64_t since_ns = MIN(sample_unwinder_pending_since_ns(pipeline->unwinder),
                           interner_unnamed_since_ns(pipeline->interner, with_waits));
    return with_waits ? MIN(since_ns, sample_unwinder_pending_since_ns(pipeline->wait_unwinder))
                      : since_ns;
}

void pipeline_list_pending(struct pipeline *pipeline, struct batch *out)
{
    for (const GList *link = sample_unwinder_pending(pipeline->unwinder); link; link = link->next) {
        const struct raw_sample *raw = link->data;
        struct sample sample = batch_builder_sample_without_stack(pipeline->builder, raw);
        sample.flags = raw->flags;
        g_array_append_val(out->samples, sample);
    }
    wait_table_list(pipeline->waits, out->samples);
}

void pipeline_drop_pending(struct pipeline *pipeline)
{
    sample_unwinder_drop_pending(pipeline->unwinder);
    sample_unwinder_drop_pending(pipeline->wait_unwinder);
}

struct batch_update pipeline_finish_batch(struct pipeline *pipeline, int64_t until_ns)
{
    release_in_exec(pipeline, 0);
    merge_marks(pipeline->layers.mark_clients, pipeline->interner, pipeline->builder,
                sample_unwinder_pending(pipeline->unwinder), until_ns);
    return (struct batch_update){
        .dictionary = interner_dictionary(pipeline->interner),
        .generation = interner_generation(pipeline->interner),
        .batch = batch_builder_take(pipeline->builder, until_ns),
        .until_ns = until_ns,
    };
}

void pipeline_start_dictionary(struct pipeline *pipeline)
{
    scoped(dictionary) old = interner_restart(pipeline->interner);
    wait_table_move_stacks(pipeline->waits, old);
    pipeline_describe_connections(pipeline);
    sample_unwinder_release_locations(pipeline->unwinder);
    sample_unwinder_release_locations(pipeline->wait_unwinder);
    runtimes_evict(pipeline->layers.runtimes);
    symbolizer_evict_locations(pipeline->layers.symbolizer);
}

struct interner *pipeline_interner(const struct pipeline *pipeline)
{
    return pipeline->interner;
}

struct sample_counts pipeline_counts(const struct pipeline *pipeline)
{
    struct sample_counts counts = batch_builder_counts(pipeline->builder);
    counts.taken = pipeline->samples_taken;
    counts.pending += sample_unwinder_pending_count(pipeline->unwinder) + pipeline->in_exec.length;
    return counts;
}
