#include "daemon/pipeline/pipeline.h"

#include <string.h>

#include "daemon/pipeline/location-lookup.h"
#include "daemon/pipeline/open-batch.h"
#include "daemon/pipeline/pending-queue.h"
#include "daemon/pipeline/wait-table.h"

/* Of samples that wait for unwind rules. */
#define WAITING_MAX_BYTES (32u << 20)

struct assembler {
    struct symbolizer *symbolizer;
    struct process_table *processes;
    struct interner *interner;
    struct biography *biography;

    struct open_batch open;
    struct sample_counts counts;

    struct pending_queue *waiting;
    struct unwound_frames frames;

    struct wait_table *open_waits;
    struct wait_batch *waits;
};

static stretch_handler submit;
static eviction_handler lose_sample;

struct assembler *assembler_new(struct symbolizer *symbolizer, struct process_table *processes,
                                struct interner *interner, struct biography *biography)
{
    struct assembler *assembler = g_new0(struct assembler, 1);
    assembler->symbolizer = symbolizer;
    assembler->processes = processes;
    assembler->interner = interner;
    assembler->biography = biography;
    open_batch_init(&assembler->open);
    assembler->waiting = pending_queue_new(WAITING_MAX_BYTES, lose_sample, assembler);
    assembler->open_waits = wait_table_new(submit, assembler);
    assembler->waits = wait_batch_new();
    return assembler;
}

void assembler_free(struct assembler *assembler)
{
    assembler_give_up(assembler);
    pending_queue_free(assembler->waiting);
    open_batch_clear(&assembler->open);
    wait_table_free(assembler->open_waits);
    wait_batch_free(assembler->waits);
    g_free(assembler);
}

static void count_loss(struct assembler *assembler, uint32_t cause, uint64_t count)
{
    assembler->counts.losses[cause] += count;
    assembler->open.losses[cause] += count;
}

static uint32_t add_thread(struct assembler *assembler, const struct raw_sample *raw)
{
    struct dictionary *dictionary = interner_dictionary(assembler->interner);
    struct thread_entry thread = {
        .process = interner_process(assembler->interner, raw->identity),
        .tid = raw->tid,
        .name = dictionary_add_string(dictionary, raw->thread_name),
    };
    memcpy(thread.nested_tids, raw->nested_tids, sizeof thread.nested_tids);
    return dictionary_add_thread(dictionary, &thread);
}

/* The user frames are in `assembler->frames`. */
static uint32_t add_stack(struct assembler *assembler, const struct raw_sample *raw)
{
    const struct unwound_frames *frames = &assembler->frames;
    int64_t seen_ns = MIN(raw->time_ns, assembler_waiting_since_ns(assembler));
    uint32_t stack = interner_stack(assembler->interner, 0, frames->sites, frames->count, seen_ns);

    size_t kernel_count = raw->observed.kernel_frame_count;
    if (!stack && (raw->observed.user || !kernel_count)) {
        struct dictionary *dictionary = interner_dictionary(assembler->interner);
        bool is_unknown = raw->observed.user || raw->flags & SAMPLE_INCOMPLETE;
        enum module_kind kind = is_unknown ? MODULE_UNKNOWN : MODULE_KERNEL;
        stack = dictionary_add_stack(dictionary, 0, dictionary_add_placeholder(dictionary, kind));
    }
    return interner_stack(assembler->interner, stack, raw->kernel_sites, kernel_count, seen_ns);
}

/* False when it must wait for the rule of the last of `assembler->frames`, or for its mappings. */
static bool finish_sample(struct assembler *assembler, const struct raw_sample *raw)
{
    struct unwound_frames *frames = &assembler->frames;
    frames->count = 0;
    if (raw->observed.user && !mapping_table_is_ready(raw->mappings))
        return false;
    enum unwind_result result = UNWIND_WHOLE;
    if (raw->observed.user)
        result = site_lookup_unwind(raw, frames);
    if (result == UNWIND_WAITING)
        return false;

    struct sample sample = {
        .time_ns = raw->time_ns,
        .weight_ns = round_to_us(raw->observed.weight_ns),
        .thread = add_thread(assembler, raw),
        .stack = add_stack(assembler, raw),
        .flags = raw->flags | (result == UNWIND_INCOMPLETE ? SAMPLE_INCOMPLETE : 0),
        .stolen_us = MIN(round_to_us(raw->observed.stolen_ns) / NS_PER_US, UINT32_MAX),
    };
    if (sample.flags & SAMPLE_OFF_CPU) {
        wait_batch_add(assembler->waits, raw, sample);
        return true;
    }
    g_array_append_val(assembler->open.batch->samples, sample);
    biography_note_sample(assembler->biography, raw->identity, frames->sites, frames->count,
                          raw->time_ns);
    return true;
}

static struct site *last_site(const struct assembler *assembler)
{
    return assembler->frames.count ? assembler->frames.sites[assembler->frames.count - 1] : NULL;
}

static void lose_sample(void *context, const struct raw_sample *raw)
{
    struct assembler *assembler = context;
    uint32_t cause = PROFD__LOSS_CAUSE__LOSS_CAUSE_UNWIND_QUEUE;
    if (raw->flags & SAMPLE_OFF_CPU) {
        wait_batch_forget(assembler->waits, raw);
        wait_batch_count_loss(assembler->waits, cause, 1);
        return;
    }
    count_loss(assembler, cause, 1);
    open_batch_backdate_loss(&assembler->open, cause, raw->time_ns);
}

static void finish_or_queue(struct assembler *assembler, const struct raw_sample *raw)
{
    if (finish_sample(assembler, raw))
        return;
    site_lookup_identify_ahead(raw);
    struct raw_sample *copy = pending_queue_add(assembler->waiting, raw);
    if (copy)
        copy->awaited = last_site(assembler);
    else
        lose_sample(assembler, raw);
}

static const GList *oldest_waiting(const struct assembler *assembler)
{
    return pending_queue_samples(assembler->waiting)->head;
}

static void submit(void *context, const struct raw_sample *raw)
{
    struct assembler *assembler = context;
    struct site *kernel[KERNEL_MAX_FRAMES];
    for (size_t i = 0; i < raw->observed.kernel_frame_count; i++)
        kernel[i] = symbolizer_kernel_site(assembler->symbolizer, raw->observed.kernel_frames[i]);
    struct raw_sample located = *raw;
    located.kernel_sites = kernel;
    finish_or_queue(assembler, &located);
}

static void take_sample(struct assembler *assembler, const struct observation *observation)
{
    struct process *process = process_table_sampled(assembler->processes, observation);
    if (!process->watched)
        return;
    assembler->counts.taken++;
    struct raw_sample raw = raw_sample_of(observation, process);
    submit(assembler, &raw);
}

static void take_wait(struct assembler *assembler, const struct observation *observation)
{
    struct process *process = process_table_sampled(assembler->processes, observation);
    if (!process->watched)
        return;
    struct raw_sample raw = raw_sample_of(observation, process);
    raw.time_ns -= raw.observed.weight_ns;
    raw.flags |=
        SAMPLE_OFF_CPU | (observation->kind == OBSERVED_UNREAD_WAIT ? SAMPLE_INCOMPLETE : 0);
    if (observation->kind != OBSERVED_WAIT)
        submit(assembler, &raw);
    else if (!wait_table_open(assembler->open_waits, &raw))
        wait_batch_count_loss(assembler->waits, PROFD__LOSS_CAUSE__LOSS_CAUSE_UNWIND_QUEUE, 1);
}

void assembler_observe(void *context, const struct observation *observation)
{
    struct assembler *assembler = context;
    switch (observation->kind) {
    case OBSERVED_SAMPLE:
        take_sample(assembler, observation);
        break;
    case OBSERVED_IDLE_TICK:
        if (symbolizer_is_softirq(assembler->symbolizer, observation->sample.kernel_frames,
                                  observation->sample.kernel_frame_count))
            take_sample(assembler, observation);
        break;
    case OBSERVED_WAIT:
    case OBSERVED_UNREAD_WAIT:
    case OBSERVED_FIRST_WAIT:
        take_wait(assembler, observation);
        break;
    case OBSERVED_WAIT_END:
        wait_table_end(assembler->open_waits, observation);
        break;
    case OBSERVED_WAIT_LOSS:
        wait_batch_count_loss(assembler->waits, observation->loss.cause, observation->loss.count);
        break;
    case OBSERVED_LOSS:
        count_loss(assembler, observation->loss.cause, observation->loss.count);
        if (loss_cause_counts_samples(observation->loss.cause))
            assembler->counts.taken += observation->loss.count;
        break;
    case OBSERVED_BLIND_SPELL:
        process_table_scan(assembler->processes, observation->time_ns);
        symbolizer_kernel_rescan(assembler->symbolizer);
        break;
    case OBSERVED_KERNEL_CODE:
        symbolizer_kernel_changed(assembler->symbolizer, observation->kernel_code.address,
                                  observation->kernel_code.size, observation->kernel_code.name);
        break;
    default:
        biography_note_change(assembler->biography,
                              process_table_apply(assembler->processes, observation),
                              observation->time_ns);
    }
}

void assembler_add_event(struct assembler *assembler, const struct event *event)
{
    g_array_append_vals(assembler->open.batch->events, event, 1);
}

void assembler_add_process_loss(struct assembler *assembler, uint32_t process, uint32_t cause,
                                uint64_t count, int64_t until_ns)
{
    struct event loss = {
        .kind = EVENT_LOSS,
        .time_ns = assembler->open.since_ns,
        .duration_ns = MAX(until_ns - assembler->open.since_ns, 0),
        .cause = cause,
        .value = count,
        .process = process,
    };
    assembler->counts.losses[cause] += count;
    assembler_add_event(assembler, &loss);
}

const GArray *assembler_write_lives(struct assembler *assembler)
{
    biography_write(assembler->biography, assembler->open.batch);
    return assembler->open.batch->events;
}

static void flag_suspended(GArray *samples, suspension_test *test, void *context)
{
    for (size_t i = 0; i < samples->len; i++) {
        struct sample *sample = &g_array_index(samples, struct sample, i);
        if (test(context, sample->thread, sample->time_ns, NULL))
            sample->flags |= SAMPLE_SUSPENDED;
    }
}

static struct sample stackless(struct assembler *assembler, const struct raw_sample *raw)
{
    return (struct sample){
        .time_ns = raw->time_ns,
        .weight_ns = round_to_us(raw->observed.weight_ns),
        .thread = add_thread(assembler, raw),
    };
}

void assembler_flag_suspended(struct assembler *assembler, suspension_test *test, void *context)
{
    flag_suspended(assembler->open.batch->samples, test, context);
    wait_batch_split(assembler->waits, test, context);
    for (const GList *link = oldest_waiting(assembler); link; link = link->next) {
        struct raw_sample *raw = link->data;
        if (raw->flags & SAMPLE_OFF_CPU)
            wait_batch_split_early(assembler->waits, raw, stackless(assembler, raw), test, context);
        else if (test(context, add_thread(assembler, raw), raw->time_ns, NULL))
            raw->flags |= SAMPLE_SUSPENDED;
    }
}

void assembler_resume(struct assembler *assembler)
{
    for (const GList *link = oldest_waiting(assembler), *next = NULL; link; link = next) {
        struct raw_sample *raw = link->data;
        next = link->next;
        if (raw->awaited && !raw->awaited->rule)
            continue;
        if (!finish_sample(assembler, raw)) {
            raw->awaited = last_site(assembler);
            continue;
        }
        wait_batch_forget(assembler->waits, raw);
        pending_queue_remove(assembler->waiting, raw);
    }
}

void assembler_keep_sites(struct assembler *assembler)
{
    for (const GList *link = oldest_waiting(assembler); link; link = link->next) {
        struct raw_sample *raw = link->data;
        if (raw->awaited)
            raw->awaited->generation = 0;
        for (size_t i = 0; i < raw->observed.kernel_frame_count; i++)
            raw->kernel_sites[i]->generation = 0;
    }
}

int64_t assembler_waiting_since_ns(const struct assembler *assembler)
{
    const GList *oldest = oldest_waiting(assembler);
    return oldest ? ((const struct raw_sample *)oldest->data)->time_ns : INT64_MAX;
}

void assembler_list_waiting(struct assembler *assembler, struct batch *out)
{
    for (const GList *link = oldest_waiting(assembler); link; link = link->next) {
        const struct raw_sample *raw = link->data;
        struct sample sample = stackless(assembler, raw);
        sample.flags = raw->flags;
        g_array_append_val(out->samples, sample);
    }
}

void assembler_give_up(struct assembler *assembler)
{
    for (const GList *link; (link = oldest_waiting(assembler));) {
        lose_sample(assembler, link->data);
        pending_queue_remove(assembler->waiting, link->data);
    }
}

const struct batch *assembler_take(struct assembler *assembler, int64_t until_ns)
{
    biography_write(assembler->biography, assembler->open.batch);
    struct batch *batch = open_batch_close(&assembler->open, until_ns);
    assembler->counts.stored += batch->samples->len;
    for (size_t i = 0; i < batch->samples->len; i++)
        if (g_array_index(batch->samples, struct sample, i).flags & SAMPLE_INCOMPLETE)
            assembler->counts.incomplete++;

    /* Only now, because suspension is exact to the nanosecond. */
    for (size_t i = 0; i < batch->samples->len; i++) {
        struct sample *sample = &g_array_index(batch->samples, struct sample, i);
        sample->time_ns -= sample->time_ns % NS_PER_US;
    }
    return batch;
}

const struct batch *assembler_take_waits(struct assembler *assembler, int64_t until_ns)
{
    return wait_batch_take(assembler->waits, until_ns);
}

void assembler_cut_waits(struct assembler *assembler, int64_t until_ns)
{
    wait_table_cut(assembler->open_waits, until_ns);
}

void assembler_drop_waits(struct assembler *assembler)
{
    wait_table_clear(assembler->open_waits);
}

struct sample_counts assembler_counts(const struct assembler *assembler)
{
    struct sample_counts counts = assembler->counts;
    counts.pending =
        assembler->open.batch->samples->len + pending_queue_on_cpu_count(assembler->waiting);
    return counts;
}
