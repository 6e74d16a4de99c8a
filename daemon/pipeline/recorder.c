#include "daemon/pipeline/recorder.h"

#include <malloc.h>

#include "common/clock.h"
#include "common/error.h"
#include "daemon/os/log.h"
#include "daemon/os/procfs.h"
#include "daemon/pipeline/mark-merger.h"

/* A sample that waits for a rule misses one flush, and must still be stored within two seconds. */
#define FLUSH_INTERVAL_US 900000
/* However long a flush takes, what has a lower priority gets this much time before the next. */
#define FLUSH_PAUSE_MIN_US 100000
#define STOP_WAIT_NS (2 * NS_PER_S)

/* A segment ends at the first of these, as soon as all that it holds has its names. */
#define SEGMENT_NS (120 * NS_PER_S)
#define SEGMENT_SAMPLES 500000
#define SEGMENT_DICTIONARY_BYTES (12u << 20)
/* A query decodes whole segments, so a busy machine's are half as long. */
#define BUSY_SEGMENT_SAMPLES 90000
/* Names are given up when they take this long, or when the dictionary grows to this meanwhile. */
#define SEGMENT_GRACE_NS (60 * NS_PER_S)
#define SEGMENT_DICTIONARY_MAX_BYTES (24u << 20)
/* Lines are given up sooner, so that there is time to find a moment when no symbol is missing. */
#define SEGMENT_LINES_GRACE_NS (40 * NS_PER_S)

struct recorder {
    sd_event *loop;
    sd_event_source *timer;
    struct store *store;
    struct sampler *sampler;
    struct symbolizer *symbolizer;
    struct process_table *processes;
    struct interner *interner;
    struct lifecycle_events *lifecycle;
    struct pipeline *pipeline;
    struct mark_clients *clients;

    batch_listener *listener;
    void *listener_context;
    ring_collector *collector;
    void *collector_context;
    bool is_collecting;
    GArray *followed; /* struct followed_process */
    bool lacks_waits; /* they are wanted, but their programs did not load */

    struct machine_suspension suspension;
    int64_t gap_told_until_ns;

    int64_t read_until_ns;
    int64_t segment_since_ns;
    int64_t segment_due_ns; /* 0 until it is full */
    uint64_t segment_samples;
};

int64_t recorder_catch_up(struct recorder *recorder)
{
    return recorder->read_until_ns = sampler_drain(recorder->sampler);
}

static int64_t unsettled_since_ns(const struct recorder *recorder)
{
    return MIN(pipeline_waiting_since_ns(recorder->pipeline),
               interner_unnamed_since_ns(recorder->interner));
}

bool recorder_settle(struct recorder *recorder, int64_t until_ns)
{
    if (unsettled_since_ns(recorder) > until_ns)
        return true;
    symbolizer_hurry(recorder->symbolizer);
    return false;
}

struct dictionary *recorder_list_waiting(struct recorder *recorder, struct batch *out)
{
    pipeline_list_waiting(recorder->pipeline, out);
    return interner_dictionary(recorder->interner);
}

static void tell_gap(struct recorder *recorder)
{
    struct event gap = {
        .kind = EVENT_GAP,
        .cause = GAP_SUSPENDED,
        .time_ns = recorder->gap_told_until_ns,
        .duration_ns = recorder->read_until_ns - recorder->gap_told_until_ns,
    };
    if (recorder->suspension.is_on && gap.duration_ns > 0)
        pipeline_add_event(recorder->pipeline, &gap);
    recorder->gap_told_until_ns = recorder->read_until_ns;
}

void recorder_collect_rings(struct recorder *recorder, ring_collector *collector, void *context)
{
    recorder->collector = collector;
    recorder->collector_context = context;
}

bool recorder_add_ring(struct recorder *recorder, uint32_t pid, uint32_t uid, int ring_fd,
                       GError **error)
{
    /* Later samples could be of programs whose rings have yet to be collected. */
    if (!recorder->is_collecting)
        recorder_catch_up(recorder);
    return mark_clients_add(recorder->clients, pid, uid, ring_fd, recorder->read_until_ns, error);
}

/* A program sends its ring before it suspends anything, so each sample so far has its ring. */
static void take_in_marks(struct recorder *recorder)
{
    recorder->is_collecting = true;
    if (recorder->collector)
        recorder->collector(recorder->collector_context);
    recorder->is_collecting = false;
    mark_merger_merge(recorder->pipeline, recorder->interner, recorder->clients,
                      recorder->read_until_ns);
}

/* Each batch tells of the loss, so that the loss lasts as long as the failure does. */
static void count_missing_waits(struct recorder *recorder)
{
    struct kernel_event loss = {
        .kind = KERNEL_EVENT_WAIT_LOSS,
        .loss = {PROFD__LOSS_CAUSE__LOSS_CAUSE_WAITS_UNREAD, 1},
    };
    if (recorder->lacks_waits)
        pipeline_handle_event(recorder->pipeline, &loss);
}

void recorder_flush(struct recorder *recorder)
{
    tell_gap(recorder);
    count_missing_waits(recorder);
    struct dictionary *dictionary = interner_dictionary(recorder->interner);
    pipeline_cut_waits(recorder->pipeline, recorder->read_until_ns);
    take_in_marks(recorder);
    const struct batch *waits = pipeline_take_waits(recorder->pipeline, recorder->read_until_ns);
    const struct batch *batch = pipeline_take(recorder->pipeline, recorder->read_until_ns);
    store_append(recorder->store, dictionary, batch, recorder->read_until_ns);
    recorder->segment_samples += batch->samples->len;
    if (recorder->listener)
        recorder->listener(recorder->listener_context, dictionary,
                           interner_generation(recorder->interner), batch, waits);
}

static bool segment_is_full(const struct recorder *recorder)
{
    bool is_busy = recorder->segment_samples >= BUSY_SEGMENT_SAMPLES;
    return recorder->read_until_ns - recorder->segment_since_ns >= SEGMENT_NS / (is_busy ? 2 : 1) ||
           recorder->segment_samples >= SEGMENT_SAMPLES ||
           dictionary_bytes(interner_dictionary(recorder->interner)) >= SEGMENT_DICTIONARY_BYTES;
}

static void end_segment(struct recorder *recorder)
{
    recorder_flush(recorder);
    store_end_segment(recorder->store, interner_dictionary(recorder->interner));
    interner_restart(recorder->interner);
    pipeline_keep_locations(recorder->pipeline);
    symbolizer_evict_locations(recorder->symbolizer);
    recorder->segment_since_ns = recorder->read_until_ns;
    recorder->segment_due_ns = 0;
    recorder->segment_samples = 0;
    malloc_trim(0);
}

static void end_segment_if_due(struct recorder *recorder)
{
    if (!recorder->segment_due_ns)
        return;
    int64_t overdue_ns = recorder->read_until_ns - recorder->segment_due_ns;
    bool is_named = overdue_ns > SEGMENT_LINES_GRACE_NS
                        ? interner_has_all_symbols(recorder->interner)
                        : interner_unnamed_since_ns(recorder->interner) == INT64_MAX;
    if (is_named || overdue_ns > SEGMENT_GRACE_NS ||
        dictionary_bytes(interner_dictionary(recorder->interner)) >= SEGMENT_DICTIONARY_MAX_BYTES)
        end_segment(recorder);
    else
        symbolizer_hurry_symbols(recorder->symbolizer);
}

static void on_symbolizer_progress(void *context)
{
    struct recorder *recorder = context;
    interner_take_names(recorder->interner);
    end_segment_if_due(recorder);
    pipeline_resume(recorder->pipeline);
}

static void read_soon(void *context, unsigned delay_ms)
{
    struct recorder *recorder = context;
    if (recorder->sampler)
        sampler_read_soon(recorder->sampler, delay_ms);
}

static void on_mappings_listed(void *context)
{
    struct recorder *recorder = context;
    if (recorder->sampler)
        recorder_catch_up(recorder);
    process_table_apply_reads(recorder->processes);
    pipeline_resume(recorder->pipeline);
}

static int on_timer(sd_event_source *timer, uint64_t, void *context)
{
    struct recorder *recorder = context;
    int64_t now_ns = recorder_catch_up(recorder);
    recorder_flush(recorder);
    if (!recorder->segment_due_ns && segment_is_full(recorder))
        recorder->segment_due_ns = now_ns;
    end_segment_if_due(recorder);

    g_autoptr(GArray) forgotten = process_table_sweep(recorder->processes, now_ns);
    for (size_t i = 0; i < forgotten->len; i++) {
        sampler_drop_rate(recorder->sampler, g_array_index(forgotten, uint32_t, i));
        lifecycle_events_forget(recorder->lifecycle, g_array_index(forgotten, uint32_t, i));
    }
    symbolizer_sweep(recorder->symbolizer, store_usage(recorder->store).memory_bytes);
    /* Last, because it starts a new period: the work above would never be sampled. */
    sampler_maintain(recorder->sampler);

    uint64_t woke_us = 0;
    sd_event_now(recorder->loop, CLOCK_MONOTONIC, &woke_us);
    uint64_t earliest_us = g_get_monotonic_time() + FLUSH_PAUSE_MIN_US;
    sd_event_source_set_time(timer, MAX(woke_us + FLUSH_INTERVAL_US, earliest_us));
    return sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}

struct recorder *recorder_new(sd_event *loop, struct blocking_pool *pool, struct store *store,
                              const struct recorder_options *options, GError **error)
{
    if (!proc_is_ours())
        return error_set(error, ERROR_FAILED,
                         "/proc is not that of this PID namespace: mount it, as `unshare "
                         "--mount-proc` does");

    scoped(recorder) recorder = g_new0(struct recorder, 1);
    recorder->loop = loop;
    recorder->store = store;
    recorder->followed = g_array_new(FALSE, FALSE, sizeof(struct followed_process));
    recorder->sampler = sampler_new(loop, pool, options->frequency_hz, options->no_bpf, error);
    if (!recorder->sampler)
        return NULL;
    recorder->symbolizer = symbolizer_new(
        loop, pool, (struct symbolizer_listener){on_symbolizer_progress, read_soon, recorder},
        error);
    if (!recorder->symbolizer)
        return NULL;
    if (error_is_negated(sd_event_add_time_relative(loop, &recorder->timer, CLOCK_MONOTONIC,
                                                    FLUSH_INTERVAL_US, 1000, on_timer, recorder)))
        return error_from_errno(error, "cannot set a timer");
    sd_event_source_set_priority(recorder->timer, SD_EVENT_PRIORITY_IMPORTANT);

    bool has_bpf = !sampler_state(recorder->sampler).why_no_bpf;
    recorder->processes = process_table_new(pool, symbolizer_module_factory(recorder->symbolizer),
                                            options->frequency_hz, has_bpf);
    process_table_listen(recorder->processes, on_mappings_listed, recorder);
    recorder->clients = mark_clients_new(loop, recorder->processes);
    recorder->interner = interner_new();
    recorder->lifecycle = lifecycle_events_new(recorder->interner, recorder->processes);
    recorder->pipeline = pipeline_new(recorder->symbolizer, recorder->processes, recorder->interner,
                                      recorder->lifecycle);

    /* The rings are open, so whatever changes during the scan is replayed over it. */
    process_table_scan(recorder->processes, clock_boot_ns());
    sampler_start(recorder->sampler, pipeline_handle_event, recorder->pipeline);
    recorder->segment_since_ns = recorder_catch_up(recorder);
    recorder_flush(recorder);
    return g_steal_pointer(&recorder);
}

void recorder_stop(struct recorder *recorder)
{
    int64_t now_ns = recorder_catch_up(recorder);
    recorder->timer = sd_event_source_disable_unref(recorder->timer);
    g_clear_pointer(&recorder->sampler, sampler_free);
    while (!recorder_settle(recorder, INT64_MAX - 1) && clock_boot_ns() < now_ns + STOP_WAIT_NS)
        sd_event_run(recorder->loop, 10000);
    pipeline_give_up(recorder->pipeline);
    end_segment(recorder);
}

void recorder_free(struct recorder *recorder)
{
    sd_event_source_disable_unref(recorder->timer);
    g_clear_pointer(&recorder->sampler, sampler_free);
    g_clear_pointer(&recorder->clients, mark_clients_free);
    g_clear_pointer(&recorder->pipeline, pipeline_free);
    g_clear_pointer(&recorder->lifecycle, lifecycle_events_free);
    g_clear_pointer(&recorder->interner, interner_free);
    g_clear_pointer(&recorder->processes, process_table_free);
    g_clear_pointer(&recorder->symbolizer, symbolizer_free);
    g_array_unref(recorder->followed);
    g_free(recorder);
}

void recorder_listen(struct recorder *recorder, batch_listener *listener, void *context)
{
    recorder->listener = listener;
    recorder->listener_context = context;
}

const struct process_table *recorder_processes(const struct recorder *recorder)
{
    return recorder->processes;
}

static struct process_rate rate_of(const struct process *process,
                                   const struct followed_process *followed, size_t count)
{
    struct process_rate rate = {.pid = process->identity->pid};
    for (const struct followed_process *each = followed; each < followed + count; each++) {
        if (identity_is(process->identity, each->pid, each->start_ns, each->children)) {
            rate.frequency_hz = MAX(rate.frequency_hz, each->frequency_hz);
            rate.inherited |= each->children;
            rate.wall |= each->wall;
            rate.wall_inherited |= each->wall && each->children;
        }
    }
    return rate;
}

/* Returns the processes that have a rate of their own. */
static GPtrArray *apply_rates(struct recorder *recorder, const struct followed_process *followed,
                              size_t count)
{
    uint32_t base_hz = sampler_state(recorder->sampler).base_hz;
    g_autoptr(GPtrArray) all = process_table_list(recorder->processes);
    g_autoptr(GArray) rates = g_array_new(FALSE, FALSE, sizeof(struct process_rate));
    GPtrArray *chosen = g_ptr_array_new();
    for (size_t i = 0; i < all->len; i++) {
        struct process *process = all->pdata[i];
        struct process_rate rate = rate_of(process, followed, count);
        bool is_followed = rate.frequency_hz && !process->exit_ns;
        /* Nobody can make history thinner by asking for less. */
        rate.frequency_hz = is_followed ? MAX(rate.frequency_hz, base_hz) : 0;
        g_array_append_val(rates, rate);
        if (!is_followed)
            continue;
        process_table_watch(recorder->processes, process);
        g_ptr_array_add(chosen, process);
    }
    sampler_set_rates(recorder->sampler, (const void *)rates->data, rates->len);
    return chosen;
}

bool recorder_prepare_waits(struct recorder *recorder, GError **error)
{
    return sampler_start_waits(recorder->sampler, error);
}

int64_t recorder_close_waits(struct recorder *recorder, int64_t until_ns)
{
    if (!sampler_settle_waits(recorder->sampler, until_ns))
        return 0;
    pipeline_cut_waits(recorder->pipeline, recorder_catch_up(recorder));
    return recorder->read_until_ns;
}

/* Waits are watched while someone asks and the machine is not suspended, and at no other time. */
static bool update_waits(struct recorder *recorder)
{
    bool are_wanted = false;
    for (size_t i = 0; i < recorder->followed->len && !recorder->suspension.is_on; i++)
        are_wanted |= g_array_index(recorder->followed, struct followed_process, i).wall;
    g_autoptr(GError) error = NULL;
    count_missing_waits(recorder);
    recorder->lacks_waits = are_wanted && !sampler_start_waits(recorder->sampler, &error);
    if (recorder->lacks_waits)
        log_line(LOG_WARNING, "%s", error->message);
    else if (are_wanted)
        return true;
    sampler_stop_waits(recorder->sampler);
    pipeline_cut_waits(recorder->pipeline, recorder->read_until_ns);
    pipeline_drop_waits(recorder->pipeline);
    return false;
}

void recorder_follow(struct recorder *recorder, const struct followed_process *followed,
                     size_t count)
{
    g_array_append_vals(g_array_set_size(recorder->followed, 0), followed, count);
    /* Twice: a child that was forked during the first round has inherited the old rate. */
    recorder_catch_up(recorder);
    update_waits(recorder);
    g_ptr_array_unref(apply_rates(recorder, followed, count));
    recorder_catch_up(recorder);
    g_autoptr(GPtrArray) chosen = apply_rates(recorder, followed, count);
    for (size_t i = 0; i < chosen->len; i++)
        lifecycle_events_emit_all(recorder->lifecycle, chosen->pdata[i]);
    mark_merger_repeat_connections(recorder->clients);
}

int64_t recorder_mark(struct recorder *recorder, const char *name, uint32_t uid)
{
    struct event mark = {
        .kind = EVENT_MARK,
        .time_ns = clock_boot_ns(),
        .value = uid,
        .name = dictionary_add_string(interner_dictionary(recorder->interner), name),
    };
    pipeline_add_event(recorder->pipeline, &mark);
    return mark.time_ns;
}

void recorder_set_suspended(struct recorder *recorder, bool suspended)
{
    struct machine_suspension *suspension = &recorder->suspension;
    /* The gap lies within the time that the clocks stand still, so no sample falls into it. */
    sampler_set_stopped(recorder->sampler, true);
    suspension->changed_ns = recorder_catch_up(recorder);
    tell_gap(recorder);
    suspension->is_on = suspended;
    if (suspended)
        suspension->since_ns = suspension->changed_ns;
    else
        suspension->ended_ns += suspension->changed_ns - suspension->since_ns;
    sampler_set_stopped(recorder->sampler, suspended);
    if (update_waits(recorder)) {
        recorder_catch_up(recorder);
        g_ptr_array_unref(
            apply_rates(recorder, (const void *)recorder->followed->data, recorder->followed->len));
    }
    recorder_catch_up(recorder);
    recorder_flush(recorder);
}

struct recorder_state recorder_state(const struct recorder *recorder)
{
    return (struct recorder_state){
        .suspension = recorder->suspension,
        .sampler = sampler_state(recorder->sampler),
        .counts = pipeline_counts(recorder->pipeline),
        .workers = symbolizer_usage(recorder->symbolizer),
    };
}
