#include "daemon/record/assembler.h"

#include <string.h>

#include "common/clock.h"
#include "daemon/record/raw-sample.h"
#include "daemon/record/wait-table.h"
#include "daemon/unwind/unwind.h"

/* Of samples that wait for unwind rules. */
#define WAITING_MAX_BYTES (32u << 20)
/* No one process may fill the queue: its file may be on a mount that has stopped answering. */
#define WAITING_SHARED_BYTES (24u << 20)
/* Someone's waits must leave room for everyone's history. */
#define WAITING_FOR_WAITS_BYTES (20u << 20)
/* Bounds the work for a thread that waits while its process is suspended again and again. */
#define WAIT_EXACT_PIECES 64
#define WAIT_SLICES 64

struct assembler {
    struct symbolizer *symbolizer;
    struct process_table *processes;
    struct interner *interner;
    struct biography *biography;

    struct batch *batch;
    struct batch *taken;
    int64_t batch_since_ns;
    uint64_t batch_losses[LOSS_CAUSE_COUNT];
    struct sample_counts counts;

    GQueue waiting; /* struct raw_sample, oldest first */
    struct sample_charge waiting_charge;
    struct unwound_frames frames;

    struct wait_table *open_waits;
    struct batch *waits;
    struct batch *taken_waits;
    uint64_t wait_losses[LOSS_CAUSE_COUNT];
    int64_t waits_since_ns;
    size_t waiting_waits; /* of `waiting` */
    GHashTable *pieces;   /* of the waits in `waiting`: arrays of struct sample with no stack */
    GArray *split_waits;  /* struct sample, which join `waits` when those are taken */
};

static stretch_handler submit;

struct assembler *assembler_new(struct symbolizer *symbolizer, struct process_table *processes,
                                struct interner *interner, struct biography *biography)
{
    struct assembler *assembler = g_new0(struct assembler, 1);
    assembler->symbolizer = symbolizer;
    assembler->processes = processes;
    assembler->interner = interner;
    assembler->biography = biography;
    assembler->batch = batch_new();
    assembler->taken = batch_new();
    assembler->batch_since_ns = clock_boot_ns();
    assembler->open_waits = wait_table_new(submit, assembler);
    assembler->waits = batch_new();
    assembler->taken_waits = batch_new();
    assembler->pieces = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    assembler->split_waits = g_array_new(FALSE, FALSE, sizeof(struct sample));
    return assembler;
}

void assembler_free(struct assembler *assembler)
{
    assembler_give_up(assembler);
    batch_free(assembler->batch);
    batch_free(assembler->taken);
    wait_table_free(assembler->open_waits);
    batch_free(assembler->waits);
    batch_free(assembler->taken_waits);
    g_hash_table_unref(assembler->pieces);
    g_array_unref(assembler->split_waits);
    g_free(assembler);
}

static void count_loss(struct assembler *assembler, uint32_t cause, uint64_t count)
{
    assembler->counts.losses[cause] += count;
    assembler->batch_losses[cause] += count;
}

static struct code find_code(void *mappings, uint64_t address)
{
    const struct mapping *mapping = mapping_table_find(mappings, address);
    if (!mapping)
        return (struct code){0};
    struct site *site = binary_site(mapping->binary, address - mapping->start + mapping->offset);
    return (struct code){site, site->rule};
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

    struct site *kernel[KERNEL_MAX_FRAMES];
    for (size_t i = 0; i < kernel_count; i++)
        kernel[i] = symbolizer_kernel_site(assembler->symbolizer, raw->observed.kernel_frames[i]);
    return interner_stack(assembler->interner, stack, kernel, kernel_count, seen_ns);
}

/* Nanoseconds are noise, and would double what a sample takes to store. */
static int64_t round_to_us(int64_t duration_ns)
{
    return (duration_ns + NS_PER_US / 2) / NS_PER_US * NS_PER_US;
}

static void add_wait(struct assembler *assembler, const struct raw_sample *raw, struct sample wait)
{
    const GArray *pieces = g_hash_table_lookup(assembler->pieces, raw);
    if (!pieces && wait.weight_ns)
        g_array_append_val(assembler->waits->samples, wait);
    for (size_t i = 0; pieces && i < pieces->len; i++) {
        struct sample piece = g_array_index(pieces, struct sample, i);
        piece.thread = wait.thread;
        piece.stack = wait.stack;
        piece.flags |= wait.flags;
        g_array_append_val(assembler->split_waits, piece);
    }
}

/* False when it must wait for the rule of the last of `assembler->frames`, or for its mappings. */
static bool finish_sample(struct assembler *assembler, const struct raw_sample *raw)
{
    struct unwound_frames *frames = &assembler->frames;
    frames->count = 0;
    if (raw->observed.user && !mapping_table_settle(raw->mappings))
        return false;
    enum unwind_result result = UNWIND_WHOLE;
    if (raw->observed.user)
        result = unwind(raw->observed.user, find_code, raw->mappings, frames);
    if (result == UNWIND_WAITING)
        return false;

    struct sample sample = {
        .time_ns = raw->time_ns,
        .weight_ns = round_to_us(raw->observed.weight_ns),
        .thread = add_thread(assembler, raw),
        .stack = add_stack(assembler, raw),
        .flags = raw->flags | (result == UNWIND_INCOMPLETE ? SAMPLE_INCOMPLETE : 0),
    };
    if (sample.flags & SAMPLE_OFF_CPU) {
        add_wait(assembler, raw, sample);
        return true;
    }
    g_array_append_val(assembler->batch->samples, sample);
    biography_note_sample(assembler->biography, raw->identity, frames->sites, frames->count,
                          raw->time_ns);
    return true;
}

static const struct site *last_site(const struct assembler *assembler)
{
    return assembler->frames.count ? assembler->frames.sites[assembler->frames.count - 1] : NULL;
}

static bool has_room_to_wait(const struct assembler *assembler, const struct raw_sample *raw)
{
    if (raw->flags & SAMPLE_OFF_CPU)
        return assembler->waiting_charge.bytes < WAITING_FOR_WAITS_BYTES;
    if (assembler->waiting_charge.bytes < WAITING_SHARED_BYTES)
        return true;
    const struct raw_sample *oldest = assembler->waiting.head->data;
    return assembler->waiting_charge.bytes < WAITING_MAX_BYTES &&
           oldest->identity->pid != raw->identity->pid;
}

static void submit(void *context, const struct raw_sample *raw)
{
    struct assembler *assembler = context;
    if (finish_sample(assembler, raw))
        return;
    bool is_wait = raw->flags & SAMPLE_OFF_CPU;
    if (!has_room_to_wait(assembler, raw)) {
        if (is_wait)
            assembler->wait_losses[PROFD__LOSS_CAUSE__LOSS_CAUSE_UNWIND_QUEUE]++;
        else
            count_loss(assembler, PROFD__LOSS_CAUSE__LOSS_CAUSE_UNWIND_QUEUE, 1);
        return;
    }
    struct raw_sample *copy = raw_sample_copy(raw, &assembler->waiting_charge);
    copy->awaited = last_site(assembler);
    assembler->waiting_waits += is_wait;
    g_queue_push_tail(&assembler->waiting, copy);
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
        assembler->wait_losses[PROFD__LOSS_CAUSE__LOSS_CAUSE_UNWIND_QUEUE]++;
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
        assembler->wait_losses[observation->loss.cause] += observation->loss.count;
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
    g_array_append_vals(assembler->batch->events, event, 1);
}

void assembler_add_process_loss(struct assembler *assembler, uint32_t process, uint32_t cause,
                                uint64_t count, int64_t until_ns)
{
    struct event loss = {
        .kind = EVENT_LOSS,
        .time_ns = assembler->batch_since_ns,
        .duration_ns = MAX(until_ns - assembler->batch_since_ns, 0),
        .cause = cause,
        .value = count,
        .process = process,
    };
    assembler->counts.losses[cause] += count;
    assembler_add_event(assembler, &loss);
}

const GArray *assembler_write_lives(struct assembler *assembler)
{
    biography_write(assembler->biography, assembler->batch);
    return assembler->batch->events;
}

static void flag_suspended(GArray *samples, suspension_test *test, void *context)
{
    for (size_t i = 0; i < samples->len; i++) {
        struct sample *sample = &g_array_index(samples, struct sample, i);
        if (test(context, sample->thread, sample->time_ns, NULL))
            sample->flags |= SAMPLE_SUSPENDED;
    }
}

/* After the exact pieces, the rest is cut evenly. Each slice is classed by a random instant, which
 * no rhythm of the program's can keep step with. */
static void split_wait(struct sample wait, GArray *pieces, suspension_test *test, void *context)
{
    size_t first = pieces->len;
    int64_t end_ns = wait.time_ns + (int64_t)wait.weight_ns;
    int64_t at_ns = wait.time_ns;
    for (int left = WAIT_EXACT_PIECES + WAIT_SLICES; left > 0 && at_ns < end_ns; left--) {
        int64_t slice_ns = (end_ns - at_ns) / left;
        int64_t until_ns = at_ns + slice_ns;
        bool is_suspended =
            left > WAIT_SLICES
                ? test(context, wait.thread, at_ns, &until_ns)
                : test(context, wait.thread,
                       at_ns + (int64_t)(g_random_double() * (double)slice_ns), NULL);
        until_ns = MIN(until_ns, end_ns);

        struct sample piece = wait;
        piece.time_ns += round_to_us(at_ns - wait.time_ns);
        piece.weight_ns = wait.time_ns + round_to_us(until_ns - wait.time_ns) - piece.time_ns;
        piece.flags |= is_suspended ? SAMPLE_SUSPENDED : 0;
        struct sample *last =
            pieces->len > first ? &g_array_index(pieces, struct sample, pieces->len - 1) : NULL;
        if (last && last->flags == piece.flags)
            last->weight_ns += piece.weight_ns;
        else if (piece.weight_ns)
            g_array_append_val(pieces, piece);
        at_ns = until_ns;
    }
}

/* Now, because the suspensions may be forgotten by the time that its rules come. */
static void split_raw_wait(struct assembler *assembler, struct raw_sample *raw,
                           suspension_test *test, void *context)
{
    if (g_hash_table_contains(assembler->pieces, raw))
        return;
    struct sample wait = {
        .time_ns = raw->time_ns,
        .weight_ns = round_to_us(raw->observed.weight_ns),
        .thread = add_thread(assembler, raw),
    };
    GArray *pieces = g_array_new(FALSE, FALSE, sizeof wait);
    split_wait(wait, pieces, test, context);
    g_hash_table_insert(assembler->pieces, raw, pieces);
}

void assembler_flag_suspended(struct assembler *assembler, suspension_test *test, void *context)
{
    flag_suspended(assembler->batch->samples, test, context);
    GArray *waits = assembler->waits->samples;
    for (size_t i = 0; i < waits->len; i++)
        split_wait(g_array_index(waits, struct sample, i), assembler->split_waits, test, context);
    g_array_set_size(waits, 0);
    for (GList *link = assembler->waiting.head; link; link = link->next) {
        struct raw_sample *raw = link->data;
        if (raw->flags & SAMPLE_OFF_CPU)
            split_raw_wait(assembler, raw, test, context);
        else if (test(context, add_thread(assembler, raw), raw->time_ns, NULL))
            raw->flags |= SAMPLE_SUSPENDED;
    }
}

static void stop_waiting(struct assembler *assembler, GList *link)
{
    struct raw_sample *raw = link->data;
    assembler->waiting_waits -= !!(raw->flags & SAMPLE_OFF_CPU);
    g_hash_table_remove(assembler->pieces, raw);
    raw_sample_free(raw);
    g_queue_delete_link(&assembler->waiting, link);
}

void assembler_resume(struct assembler *assembler)
{
    for (GList *link = assembler->waiting.head, *next = NULL; link; link = next) {
        struct raw_sample *raw = link->data;
        next = link->next;
        if (raw->awaited && !raw->awaited->rule)
            continue;
        if (finish_sample(assembler, raw))
            stop_waiting(assembler, link);
        else
            raw->awaited = last_site(assembler);
    }
}

int64_t assembler_waiting_since_ns(const struct assembler *assembler)
{
    const GList *oldest = assembler->waiting.head;
    return oldest ? ((const struct raw_sample *)oldest->data)->time_ns : INT64_MAX;
}

void assembler_give_up(struct assembler *assembler)
{
    count_loss(assembler, PROFD__LOSS_CAUSE__LOSS_CAUSE_UNWIND_QUEUE,
               assembler->waiting.length - assembler->waiting_waits);
    while (assembler->waiting.head)
        stop_waiting(assembler, assembler->waiting.head);
}

static void write_losses(struct batch *batch, uint64_t *losses, int64_t *since_ns, int64_t until_ns)
{
    for (uint32_t cause = 0; cause < LOSS_CAUSE_COUNT; cause++) {
        struct event loss = {
            .kind = EVENT_LOSS,
            .time_ns = *since_ns,
            .duration_ns = MAX(until_ns - *since_ns, 0),
            .cause = cause,
            .value = losses[cause],
        };
        if (loss.value)
            g_array_append_val(batch->events, loss);
        losses[cause] = 0;
    }
    *since_ns = until_ns;
}

const struct batch *assembler_take(struct assembler *assembler, int64_t until_ns)
{
    struct batch *batch = assembler->batch;
    biography_write(assembler->biography, batch);
    write_losses(batch, assembler->batch_losses, &assembler->batch_since_ns, until_ns);
    assembler->counts.stored += batch->samples->len;
    for (size_t i = 0; i < batch->samples->len; i++)
        if (g_array_index(batch->samples, struct sample, i).flags & SAMPLE_INCOMPLETE)
            assembler->counts.incomplete++;

    /* Only now, because suspension is exact to the nanosecond. */
    for (size_t i = 0; i < batch->samples->len; i++) {
        struct sample *sample = &g_array_index(batch->samples, struct sample, i);
        sample->time_ns -= sample->time_ns % NS_PER_US;
    }

    assembler->batch = assembler->taken;
    batch_clear(assembler->batch);
    return assembler->taken = batch;
}

const struct batch *assembler_take_waits(struct assembler *assembler, int64_t until_ns)
{
    struct batch *waits = assembler->waits;
    g_array_append_vals(waits->samples, assembler->split_waits->data, assembler->split_waits->len);
    g_array_set_size(assembler->split_waits, 0);
    write_losses(waits, assembler->wait_losses, &assembler->waits_since_ns, until_ns);
    assembler->waits = assembler->taken_waits;
    batch_clear(assembler->waits);
    return assembler->taken_waits = waits;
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
        assembler->batch->samples->len + assembler->waiting.length - assembler->waiting_waits;
    return counts;
}
